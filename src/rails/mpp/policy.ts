import { z } from 'zod'
import {
  BASE,
  NETWORKS,
  TEMPO,
  TEMPO_MODERATO,
  TEMPO_NETWORK_IDS,
  type TempoNetwork,
  type TempoNetworkId,
  type Token,
} from '@/chains/networks'
import { symbolSchemaOf } from '@/chains/schemas'
import type { Denial } from '@/policy/decision'
import type { Policy } from '@/policy/policy'
import type { Spend } from '@/policy/spend'

/** The settings of `mpp.tempo`. `tempoOf` fills in what is left out. */
export type TempoSettings = {
  network?: TempoNetworkId
  /** Symbols of the network's pinned stablecoins. */
  assets?: string[]
}

declare module '@/policy/policy' {
  interface Policy {
    tempo?: TempoSettings
  }
}

interface TempoPolicy {
  allowNetworks: readonly string[]
  tempo?: TempoSettings | null
}

export const tempoSchema = z.strictObject({
  network: z
    .enum(TEMPO_NETWORK_IDS)
    .optional()
    .describe('Tempo (4217, real money) or Moderato (42431, test money). By default Tempo if `allowNetworks` has Base'),
  assets: z
    .array(symbolSchemaOf(TEMPO_NETWORK_IDS.flatMap((id) => NETWORKS[id].tokens)))
    .min(1, 'must name a stablecoin, or be left out')
    .max(20)
    .transform((symbols) => [...new Set(symbols)])
    .optional()
    .describe('Of `OUSD`, `pathUSD` and `USDC.e`, which Moderato lacks. By default all'),
})

/** Where and in what an agent pays by `mpp.tempo`. By default that is real money only if it has real money on Base. */
export function tempoOf({ allowNetworks, tempo }: TempoPolicy): { network: TempoNetwork; tokens: Token[] } {
  const network = NETWORKS[tempo?.network ?? (allowNetworks.includes(BASE) ? TEMPO : TEMPO_MODERATO)]
  return { network, tokens: network.tokens.filter(({ symbol }) => tempo?.assets?.includes(symbol) ?? true) }
}

export function checkTempoAssets(policy: TempoPolicy, ctx: z.RefinementCtx): void {
  const { network, tokens } = tempoOf(policy)
  for (const asset of policy.tempo?.assets ?? []) {
    if (tokens.some(({ symbol }) => symbol === asset)) continue
    ctx.addIssue({ code: 'custom', path: ['tempo', 'assets'], message: `${network.name} has no ${asset}` })
  }
}

export function checkMpp({ network, asset }: Spend, policy: Policy): Denial[] {
  if (network === undefined) return []
  const allowed = tempoOf(policy)
  // The stablecoins are chosen for one network, and say nothing of another.
  if (allowed.network.id !== network) return [{ code: 'network_not_allowed' }]
  return asset === undefined || allowed.tokens.some(({ address }) => address === asset)
    ? []
    : [{ code: 'asset_not_allowed' }]
}

/** Only Tempo charges the buyer a fee. */
export function maxFeeIn(spend: Pick<Spend, 'method' | 'reserveMicros' | 'judgeMicros'>): bigint | undefined {
  return spend.method === 'mpp.tempo' ? spend.reserveMicros - spend.judgeMicros : undefined
}
