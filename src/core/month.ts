import { z } from 'zod'
import { endOfWindow } from './time'

/** A month in UTC, such as `2026-12`. Months sort as text. */
export type Month = string

export const monthSchema: z.ZodType<Month, string> = z
  .string()
  .trim()
  .regex(/^2\d{3}-(?:0[1-9]|1[0-2])$/, 'must be a month such as 2026-12')

export function monthOf(time: Date): Month {
  return time.toISOString().slice(0, 7)
}

/** From its first moment, until the next month's. */
export function spanOf(month: Month): { from: Date; until: Date } {
  const from = new Date(`${month}-01T00:00:00Z`)
  return { from, until: endOfWindow(from, 'month') }
}

export function addMonths(month: Month, count: number): Month {
  const { from } = spanOf(month)
  return monthOf(new Date(from.setUTCMonth(from.getUTCMonth() + count)))
}
