import { formatUsd, formatUsdIfSet } from '@/core/money'
import { endOfWindow, startOfWindow } from '@/core/time'
import { dayCounter } from '@/ledger/counters-for'
import type { Scope } from '../agents/agent'
import { readerProcedure } from '../procedures/builders'
import { entitlementsOf, type PlanView } from './entitlements'
import { type OfferView, readOffers } from './offers'

export interface PlanDetailView extends PlanView {
  auditFrom: string | null
  slack: boolean
  /** Real money, in this UTC month. */
  month: { usedUsd: string; limitUsd: string | null; resetsAt: string }
  offers: OfferView[]
}

/** From the same counters that decisions read. */
async function readMonthMicros({ db, organizationId }: Scope, now: Date): Promise<bigint> {
  const agents = await db.agent.findMany({ where: { organizationId }, select: { id: true } })
  const { _sum } = await db.counter.aggregate({
    where: {
      organizationId,
      name: { in: agents.map(({ id }) => dayCounter(id, 'real', now).name) },
      windowStart: { gte: startOfWindow(now, 'month'), lt: endOfWindow(now, 'month') },
    },
    _sum: { micros: true },
  })
  return _sum.micros ?? 0n
}

/** Null while plans are off. */
export const get = readerProcedure.query(async ({ ctx }): Promise<PlanDetailView | null> => {
  const { plan, auditFrom, slack, monthlyLimitMicros } = await entitlementsOf(ctx.services, ctx.organizationId)
  if (!plan) return null
  const now = await ctx.ledger.now()
  const [usedMicros, offers] = await Promise.all([readMonthMicros(ctx, now), readOffers(ctx.db)])
  const month = {
    usedUsd: formatUsd(usedMicros),
    limitUsd: formatUsdIfSet(monthlyLimitMicros) ?? null,
    resetsAt: endOfWindow(now, 'month').toISOString(),
  }
  return { ...plan, auditFrom: auditFrom?.toISOString() ?? null, slack, month, offers }
})
