import { z } from 'zod'
import { BASE, findX402Network, X402_NETWORK_IDS, type X402NetworkId } from '@/chains/networks'
import type { Denial } from '@/policy/decision'
import type { Policy } from '@/policy/policy'
import type { Spend } from '@/policy/spend'

declare module '@/policy/policy' {
  interface Policy {
    allowNetworks: X402NetworkId[]
  }
}

export const allowNetworksSchema = z
  .array(z.enum(X402_NETWORK_IDS, `must be ${X402_NETWORK_IDS.join(' or ')}. A Tempo network goes in tempo.network`))
  .min(1)
  .refine((networks) => new Set(networks).size === networks.length, 'must not name a network twice')
  .default([BASE])
  .describe('For x402: Base (8453, real money), Base Sepolia (84532, test money), or both')

export function checkX402({ network, asset }: Spend, { allowNetworks }: Policy): Denial[] {
  if (network === undefined) return []
  const denials: Denial[] = allowNetworks.some((id) => id === network) ? [] : [{ code: 'network_not_allowed' }]
  const isUsdc = findX402Network(network)?.tokens.some(({ address }) => address === asset)
  return asset === undefined || isUsdc ? denials : [...denials, { code: 'asset_not_allowed' }]
}
