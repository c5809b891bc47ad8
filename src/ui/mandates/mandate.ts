import { useFormatter } from 'next-intl'
import type { Outputs } from '../api/client'

export type Mandate = Outputs['mandates']['get']

const MINUTES_IN = { day: 24 * 60, hour: 60 }

/** "1 day, 12 hours": exact, since it is what a person agrees to. */
export function useDuration(): (minutes: number) => string {
  const format = useFormatter()
  return (minutes) => {
    const counts = {
      day: Math.floor(minutes / MINUTES_IN.day),
      hour: Math.floor((minutes % MINUTES_IN.day) / MINUTES_IN.hour),
      minute: minutes % MINUTES_IN.hour,
    }
    const parts = Object.entries(counts)
      .filter(([, count]) => count > 0)
      .map(([unit, count]) => format.number(count, { style: 'unit', unit, unitDisplay: 'long' }))
    return format.list(parts, { type: 'unit' })
  }
}
