import type { LocalAccount } from 'viem/accounts'
import type { AgentApi } from './agent-api'
import { failure } from './failure'

/**
 * Signs for an agent's wallet. Any viem account that signs locally is a signer.
 * Only MPP needs `signTransaction`, and only a sign-in needs `signMessage`.
 */
export type Signer = Pick<LocalAccount, 'address' | 'signTypedData'> &
  Partial<Pick<LocalAccount, 'signTransaction' | 'signMessage'>>

/**
 * Called for each purchase, once a seller has asked for payment. Gives undefined if the server is known to sign for
 * the agent, and throws a `Failure` if it has no signer.
 */
export type OpenSigner = (signal: AbortSignal) => Signer | undefined | Promise<Signer | undefined>

/** Undefined for an agent whose key is at Coinbase. Any other agent without a signer fails before budget is reserved. */
export async function findSigner(
  client: { api: AgentApi; openSigner: OpenSigner },
  signal: AbortSignal,
): Promise<Signer | undefined> {
  try {
    return await client.openSigner(signal)
  } catch (error) {
    const { walletMode } = await client.api((api, options) => api.whoami.query(undefined, options), { signal })
    if (walletMode !== 'cdp') throw error
    return undefined
  }
}

export function checkIsRegistered(signer: Signer, registered: string): void {
  if (registered.toLowerCase() === signer.address.toLowerCase()) return
  const message = `The agent's registered wallet is ${registered}, but this client holds ${signer.address}.`
  throw failure('wallet_mismatch', message)
}
