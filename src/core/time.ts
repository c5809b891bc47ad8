export const SECOND_MS = 1000
export const MINUTE_MS = 60 * SECOND_MS
export const HOUR_MS = 60 * MINUTE_MS
export const DAY_MS = 24 * HOUR_MS

export function addMs(time: Date, ms: number): Date {
  return new Date(time.getTime() + ms)
}

/** The start of the UTC second, minute, hour or day that holds `time`. */
export function startOf(time: Date, unitMs: number): Date {
  return new Date(Math.floor(time.getTime() / unitMs) * unitMs)
}

export function toUnixSeconds(time: Date): number {
  return Math.floor(time.getTime() / SECOND_MS)
}
