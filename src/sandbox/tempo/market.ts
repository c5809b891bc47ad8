import { chunk } from 'es-toolkit'
import type { Address } from '@/chains/networks'
import { STARTING_MICROS } from '../seed'
import { FAUCET_KEY, OUSD, PATH_USD, type TempoChainClient, transferCall } from './chain-client'
import type { MppRoute } from './seller'

/** Who gets a share of the sandbox's `/split`. Nobody has its key. */
export const MPP_PARTNER = '0x5b1175b1175b1175b1175b1175b1175b1175b117'

/** A transaction's gas is limited. */
const WALLETS_PER_TRANSACTION = 25

export function sandboxRoutes(x402SellerUrl: string): Record<string, MppRoute> {
  return {
    '/forecast': { price: '0.02' },
    '/sponsored': { price: '0.02', sponsored: true },
    '/split': { price: '0.05', splits: [{ recipient: MPP_PARTNER, amount: '0.01' }] },
    '/either': { price: '0.01', x402Url: `${x402SellerUrl}/weather` },
  }
}

export async function fundOnTempo(chain: TempoChainClient, wallets: Address[]): Promise<void> {
  for (const slice of chunk(wallets, WALLETS_PER_TRANSACTION)) {
    const calls = slice.flatMap((wallet) =>
      [OUSD, PATH_USD].map((token) => transferCall(token, wallet, STARTING_MICROS)),
    )
    await chain.call(FAUCET_KEY, calls, PATH_USD)
  }
}
