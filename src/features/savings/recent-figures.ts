import { MINUTE_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { inSnapshot } from '@/ledger/snapshot'
import { figuresOf, sumBlocks } from './sum-blocks'
import type { Period } from './value-blocks'
import type { Figures } from './view'

/** Fewer are quick to sum, so a small organization always sees its latest block. */
const MANY_BLOCKS = 2000
const KEPT_MS = MINUTE_MS

/** A period's two figures. Callers at the same time share one sum, and a large one is kept for a minute. */
export function recentFigures(services: Services, period: Period): Promise<Figures> {
  const kept = services.once('savings-figures', () => new Map<string, Promise<Figures>>())
  const key = JSON.stringify(period)
  const known = kept.get(key)
  if (known) return known

  const forget = (): boolean => kept.delete(key)
  const figures = inSnapshot(services, period.organizationId, (snapshot) => sumBlocks(snapshot, period)).then(
    ({ totals }) => {
      if (totals.reduce((sum, { count }) => sum + count, 0) >= MANY_BLOCKS) setTimeout(forget, KEPT_MS).unref()
      else forget()
      return figuresOf(totals)
    },
    (error: unknown) => {
      forget()
      throw error
    },
  )
  kept.set(key, figures)
  return figures
}
