import { BASE_SEPOLIA, NETWORKS } from '@/core/networks'

export const PAYEE = '0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed'
export const USDC = NETWORKS[BASE_SEPOLIA].usdc.address

/** A payable version 2 offer of 0.01 USDC on Base Sepolia. */
export function offerOf(changes: Record<string, unknown> = {}): Record<string, unknown> {
  return {
    scheme: 'exact',
    network: BASE_SEPOLIA,
    amount: '10000',
    asset: USDC,
    payTo: PAYEE,
    maxTimeoutSeconds: 60,
    extra: { name: 'USDC', version: '2' },
    ...changes,
  }
}
