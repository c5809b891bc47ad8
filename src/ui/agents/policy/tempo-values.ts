import { NETWORKS, TEMPO, TEMPO_MODERATO, type TempoNetworkId } from '@/chains/networks'
import type { MoneyKind } from '@/core/money'
import { tempoOf, type TempoSettings } from '@/rails/mpp/policy'
import type { MethodSettings } from '@/rails/policy'

export interface TempoValues {
  network: TempoNetworkId
  /** For each network, since they have different stablecoins. */
  assets: Record<MoneyKind, string[]>
}

export function toTempoValues(policy: Omit<MethodSettings, 'methods'>): TempoValues {
  const symbolsOn = (network: TempoNetworkId): string[] =>
    tempoOf({ ...policy, tempo: { ...policy.tempo, network } }).tokens.map(({ symbol }) => symbol)
  return { network: tempoOf(policy).network.id, assets: { real: symbolsOn(TEMPO), test: symbolsOn(TEMPO_MODERATO) } }
}

/** Settings stay as they were written for as long as they mean what the form shows, and also while MPP is off. */
export function toTempo(values: TempoValues, before: MethodSettings, after: MethodSettings): TempoSettings | undefined {
  const isOn = after.methods.includes('mpp.tempo')
  if (!isOn && !before.tempo) return undefined
  const { network, assets } = isOn ? values : toTempoValues(before)
  const { money, tokens } = NETWORKS[network]
  const wanted = { network, assets: assets[money].length < tokens.length ? assets[money] : undefined }
  const meaningOf = (tempo: MethodSettings['tempo']): string => JSON.stringify(tempoOf({ ...after, tempo }))
  const isTurnedOn = isOn && !before.methods.includes('mpp.tempo')
  return !isTurnedOn && meaningOf(before.tempo) === meaningOf(wanted) ? (before.tempo ?? undefined) : wanted
}
