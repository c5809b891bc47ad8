import { z } from 'zod'
import type { MoneyKind } from '@/core/money'
import { type Month, monthOf, monthSchema, spanOf } from '@/core/month'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { mainMoneyOf, type MethodSettings } from '@/rails/policy'
import { readStripeMoney } from '../agents/budget'
import { type Entitlements, entitlementsOf, notInPlan } from '../plans/entitlements'
import type { Period } from './value-blocks'

/** By default the current month, and real money if the organization has to do with any. */
export const askedSchema = z.strictObject({ month: monthSchema.optional(), money: z.enum(['real', 'test']).optional() })
export type Asked = z.output<typeof askedSchema>

/** What an organization may see of the month that it asked for. */
export interface Coverage extends Pick<Entitlements, 'plan' | 'fullSavings'> {
  now: Date
  month: Month
  money: MoneyKind
  /** When the organization or the audit shown begins, whichever is later. */
  beginsAt: Date
  /** Empty for a month that ended before the audit shown. */
  periodOf(month: Month): Period
}

const later = (one: Date, other: Date | null): Date => (other && other > one ? other : one)

export async function readCoverage(services: Services, organizationId: string, asked: Asked): Promise<Coverage> {
  const { db, ledger } = services
  const [now, { plan, fullSavings, auditFrom }, { createdAt }, money] = await Promise.all([
    ledger.now(),
    entitlementsOf(services, organizationId),
    db.organization.findUniqueOrThrow({ where: { id: organizationId } }),
    asked.money ?? usualMoney(db, organizationId),
  ])
  const month = asked.month ?? monthOf(now)
  if (!fullSavings && month !== monthOf(now)) throw notInPlan('Other months')
  const periodOf = (covered: Month): Period => {
    const { from, until } = spanOf(covered)
    return { organizationId, money, from: later(from, auditFrom), until }
  }
  return { now, month, money, plan, fullSavings, beginsAt: later(createdAt, auditFrom), periodOf }
}

async function usualMoney(db: Queries, organizationId: string): Promise<MoneyKind> {
  const [agents, stripeMoney] = await Promise.all([
    db.$queryRaw<
      MethodSettings[]
    >`SELECT DISTINCT policy->'allowNetworks' AS "allowNetworks", policy->'methods' AS methods,
      policy->'tempo' AS tempo FROM agents WHERE organization_id = ${organizationId}`,
    readStripeMoney({ db, organizationId }),
  ])
  return stripeMoney === 'real' || agents.some((ways) => mainMoneyOf(ways) === 'real') ? 'real' : 'test'
}
