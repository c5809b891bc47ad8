import { setTimeout as sleep } from 'node:timers/promises'

/** Waits for `ms`, or until the signal aborts. */
export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  if (ms > 0) await sleep(ms, undefined, { signal }).catch(() => undefined)
}

/** How long to wait after so many failures in a row. */
export function backoffMs(failures: number, longestMs: number): number {
  return Math.min(250 * 2 ** (failures - 1), longestMs)
}
