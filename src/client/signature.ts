import { recoverTypedDataAddress } from 'viem/utils'
import type { Hex, X402Network } from '@/chains/networks'
import { type Authorization, toTypedAuthorization, type TypedAuthorization } from '@/rails/x402/messages/payment'
import { failure } from './failure'
import { checkIsRegistered, type Wallet } from './wallet'

type Numbers = 'value' | 'validAfter' | 'validBefore'

/** An authorization as viem takes it. */
type Signable = Omit<TypedAuthorization, 'message'> & {
  message: Omit<Authorization, Numbers> & Record<Numbers, bigint>
}

export function toSignable(network: X402Network, authorization: Authorization): Signable {
  return {
    ...toTypedAuthorization(network, authorization),
    message: {
      ...authorization,
      value: BigInt(authorization.value),
      validAfter: BigInt(authorization.validAfter),
      validBefore: BigInt(authorization.validBefore),
    },
  }
}

export async function signWith(wallet: Wallet | undefined, typedData: Signable): Promise<Hex> {
  if (!wallet) throw failure('wallet_unavailable', 'The server sent no signature, and this client has no wallet.')
  checkIsRegistered(wallet, typedData.message.from)
  return wallet.signTypedData(typedData)
}

/** Only a signature of the very terms that were checked goes to the seller. */
export async function checkSignature(typedData: Signable, signature: Hex): Promise<Hex> {
  const signer = await recoverTypedDataAddress({ ...typedData, signature }).catch(() => undefined)
  if (signer === typedData.message.from) return signature
  throw failure('signing_refused', "Nothing was sent: the server's signature is not the wallet's for these terms.")
}
