import type { Month } from '@/core/month'
import { readReport } from '@/features/savings/read-report'
import type { Services } from '@/ledger/services'

const RUNS = 3

export interface SavingsFigures {
  /** The first run, which also sums the month before. */
  firstMs: number
  medianMs: number
  blocks: number
}

/** Times the whole report on a month that `fillHistory` has filled. The month's own sums are never cached. */
export async function measureSavings(
  services: Services,
  organizationId: string,
  month: Month,
): Promise<SavingsFigures> {
  const times: number[] = []
  let blocks = 0
  for (let run = 0; run < RUNS; run++) {
    const startedAt = performance.now()
    const { categories, leftOut } = await readReport(services, organizationId, { month, money: 'real' })
    times.push(performance.now() - startedAt)
    blocks = [...categories, ...leftOut].reduce((sum, { count }) => sum + count, 0)
  }
  const medianMs = times.toSorted((one, other) => one - other)[(RUNS - 1) / 2] ?? 0
  return { firstMs: times[0] ?? 0, medianMs, blocks }
}
