import { useFormatter } from 'next-intl'
import { type Month, spanOf } from '@/core/month'

/** As it stands in a sentence: "December 2026", "diciembre de 2026". */
export function useMonthName(): (month: Month) => string {
  const format = useFormatter()
  return (month) => format.dateTime(spanOf(month).from, { month: 'long', year: 'numeric', timeZone: 'UTC' })
}

/** Months are cut in UTC, so a time that belongs to one is given in UTC too. */
export function useUtcTime(): (at: string) => string {
  const format = useFormatter()
  return (at) =>
    `${format.dateTime(new Date(at), { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23', timeZone: 'UTC' })} UTC`
}
