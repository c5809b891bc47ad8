export function isoOrNull(time: Date | null | undefined): string | null {
  return time?.toISOString() ?? null
}
