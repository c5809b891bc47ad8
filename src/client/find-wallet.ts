import type { Client } from './client'
import type { Wallet } from './wallet'

/** An agent whose key is at Coinbase needs no wallet. Any other learns that it has none before anything is reserved. */
export async function findWallet(client: Client, signal: AbortSignal): Promise<Wallet | undefined> {
  try {
    return client.openWallet()
  } catch (error) {
    const { walletMode } = await client.api((api, options) => api.whoami.query(undefined, options), { signal })
    if (walletMode !== 'cdp') throw error
    return undefined
  }
}
