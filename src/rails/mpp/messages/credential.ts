import { Challenge, Credential } from 'mppx'
import type { LocalAccount } from 'viem/accounts'
import { Transaction } from 'viem/tempo'
import { encodeFunctionData, parseAbi } from 'viem/utils'
import type { Hex } from '@/chains/networks'
import type { TempoTerms, TempoTransfer } from './terms'

const TIP20 = parseAbi([
  'function transfer(address to, uint256 amount)',
  'function transferWithMemo(address to, uint256 amount, bytes32 memo)',
])

/** With this nonce key, Tempo keeps no counter: it refuses a repeat by the transaction's hash, until `validBefore`. */
const EXPIRING_NONCE_KEY = 2n ** 256n - 1n

function toCallData({ to, amount, memo }: TempoTransfer): Hex {
  return memo
    ? encodeFunctionData({ abi: TIP20, functionName: 'transferWithMemo', args: [to, BigInt(amount), memo] })
    : encodeFunctionData({ abi: TIP20, functionName: 'transfer', args: [to, BigInt(amount)] })
}

/** Signs a transaction without calling an RPC. The caller must have checked the terms. */
export function signTempo(
  account: Pick<LocalAccount, 'signTransaction'>,
  terms: Omit<TempoTerms, 'transfers'> & { transfers: TempoTransfer[] },
): Promise<Hex> {
  const transaction: Transaction.TransactionSerializableTempo = {
    type: 'tempo',
    chainId: terms.chainId,
    from: terms.from,
    calls: terms.transfers.map((transfer) => ({ to: terms.token, data: toCallData(transfer) })),
    gas: BigInt(terms.gas),
    maxFeePerGas: BigInt(terms.maxFeePerGas),
    maxPriorityFeePerGas: BigInt(terms.maxPriorityFeePerGas),
    nonceKey: EXPIRING_NONCE_KEY,
    nonce: 0,
    validBefore: terms.validBefore,
    ...(terms.sponsored ? { feePayer: true } : { feeToken: terms.token }),
  }
  // viem's types allow only Ethereum transactions here, though an account signs any kind that comes with a serializer.
  return account.signTransaction(transaction as never, { serializer: Transaction.serialize as never })
}

/** The value of the header that pays a challenge. */
export function writeCredential(challenge: string, { chainId, from }: TempoTerms, signedTransaction: Hex): string {
  return Credential.serialize({
    challenge: Challenge.deserialize(challenge),
    payload: { type: 'transaction', signature: signedTransaction },
    source: `did:pkh:eip155:${chainId}:${from}`,
  })
}

/** The credential of a header as MCP carries it: as an object. */
export function readCredential(header: string): unknown {
  return Credential.deserialize(header)
}

/** The `WWW-Authenticate` header for challenges that came as objects. A broken one stays, as an offer that is malformed. */
export function writeChallenges(challenges: unknown[]): string {
  const write = (challenge: unknown): string => {
    try {
      return Challenge.serialize(Challenge.Schema.parse(challenge))
    } catch {
      return 'Payment id=""'
    }
  }
  return challenges.map(write).join(', ')
}
