import { MINUTE_MS } from '@/core/time'

export const LINES_PER_MESSAGE = 10
/** A library's messages can all differ, so past this many in a minute they count as one. */
const MAX_MESSAGES = 50
const OTHERS = 'Other messages'

/** Says whether a message may be written again this minute. When the minute ends, it reports how many were not. */
export function createRepeatGuard(report: (message: string, count: number) => void): (message: string) => boolean {
  const counts = new Map<string, number>()

  function endMinute(): void {
    for (const [message, count] of counts) if (count > LINES_PER_MESSAGE) report(message, count - LINES_PER_MESSAGE)
    counts.clear()
  }

  return (message) => {
    if (counts.size === 0) setTimeout(endMinute, MINUTE_MS).unref()
    const key = counts.has(message) || counts.size < MAX_MESSAGES ? message : OTHERS
    const count = (counts.get(key) ?? 0) + 1
    counts.set(key, count)
    return count <= LINES_PER_MESSAGE
  }
}
