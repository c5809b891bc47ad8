export type CapLevel = 'ok' | 'warning' | 'exhausted'

export function capLevelOf(usedMicros: bigint, capMicros: bigint): CapLevel {
  if (usedMicros >= capMicros) return 'exhausted'
  return usedMicros * 5n >= capMicros * 4n ? 'warning' : 'ok'
}
