import { useFormatter, useNow, useTranslations } from 'next-intl'
import type { ReactNode } from 'react'
import { SECOND_MS } from '@/core/time'

const EXACT = { dateStyle: 'medium', timeStyle: 'medium' } as const
const TICK_MS = 5 * SECOND_MS

/** "3 minutes ago" or "in 2 hours", kept current. */
export function RelativeTime({ at }: { at: string }): ReactNode {
  const t = useTranslations('common')
  const format = useFormatter()
  const now = useNow({ updateInterval: TICK_MS })
  const time = new Date(at)
  // The clock here ticks slowly, and would put what has just happened in the future.
  const isNow = Math.abs(time.getTime() - now.getTime()) < 2 * TICK_MS
  return (
    <time dateTime={at} title={format.dateTime(time, EXACT)} className="whitespace-nowrap">
      {isNow ? t('now') : format.relativeTime(time, now)}
    </time>
  )
}

export function ExactTime({ at }: { at: string }): ReactNode {
  return (
    <time dateTime={at} title={at} className="tabular-nums">
      {useFormatter().dateTime(new Date(at), EXACT)}
    </time>
  )
}
