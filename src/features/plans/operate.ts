import type { AuditType } from '@/core/audit'
import { actorOf, OPERATOR } from '@/core/caller'
import { fault } from '@/core/errors'
import type { AuditEvent } from '@/generated/prisma/client'
import type { LedgerTx, Work } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import { type Plan, PLAN_NAMES } from '@/policy/plan'
import { formatEuros } from './euros'

// The operator's commands for plans. Each is safe to repeat: it writes only the events that an interrupted run missed.

type Installation = Pick<Services, 'db' | 'ledger'>

const SWITCHES: AuditType[] = ['plan.enabled', 'plan.disabled']

export async function turnPlansOn(services: Installation): Promise<void> {
  await services.db.plansOn.createMany({ data: { id: 1, since: await services.ledger.now() }, skipDuplicates: true })
  await changeEach(services, async (tx) => {
    const last = await findLast(tx, SWITCHES)
    if (last?.type !== 'plan.enabled') tx.audit({ type: 'plan.enabled', actor: actorOf(OPERATOR) })
  })
}

/** Assigned plans and prices are kept. */
export async function turnPlansOff(services: Installation): Promise<void> {
  const wereOn = (await services.db.plansOn.deleteMany()).count > 0
  await changeEach(services, async (tx) => {
    // An organization that was created while plans were on has no `plan.enabled` event.
    const last = await findLast(tx, SWITCHES)
    if (last ? last.type === 'plan.enabled' : wereOn) tx.audit({ type: 'plan.disabled', actor: actorOf(OPERATOR) })
  })
}

export async function setPrice(services: Installation, plan: Plan, euroCents: number | null): Promise<void> {
  const { planPrice } = services.db
  if (euroCents === null) await planPrice.deleteMany({ where: { plan } })
  else await planPrice.upsert({ where: { plan }, create: { plan, euroCents }, update: { euroCents } })
  const priceEur = euroCents === null ? null : formatEuros(euroCents)
  await changeEach(services, async (tx) => {
    const last = await findLast(tx, ['plan.price_changed'], plan)
    if (last && (last.data as { priceEur: string | null }).priceEur === priceEur) return
    const data = { name: PLAN_NAMES[plan], plan, priceEur }
    tx.audit({ type: 'plan.price_changed', actor: actorOf(OPERATOR), subjectId: plan, data })
  })
}

/** Changes one organization at a time, so that none waits for another's lock. A change also clears servers' caches. */
async function changeEach({ db, ledger }: Installation, work: Work<void>): Promise<void> {
  const missed: string[] = []
  for (const { id } of await db.organization.findMany({ select: { id: true } }))
    await ledger.change(id, work).catch(() => missed.push(id))
  if (missed.length > 0)
    throw fault('busy', 'busy', `The change is not yet complete for ${missed.join(', ')}. Run the command again.`)
}

/** The query has no LIMIT, because with one Postgres may scan backwards through all of the organization's events. */
async function findLast(tx: LedgerTx, types: AuditType[], subjectId?: Plan): Promise<AuditEvent | undefined> {
  const where = { organizationId: tx.organizationId, type: { in: types }, subjectId }
  return (await tx.db.auditEvent.findMany({ where, orderBy: { sequence: 'asc' } })).at(-1)
}

/** Assigning any plan ends the organization's trial. */
export function assignPlan({ ledger }: Installation, organizationId: string, plan: Plan): Promise<void> {
  return ledger.change(organizationId, async (tx) => {
    const where = { id: organizationId }
    const { plan: was } = await tx.db.organization.findUniqueOrThrow({ where })
    if (was === plan) return
    await tx.db.organization.update({ where, data: { plan } })
    tx.audit({ type: 'plan.assigned', actor: actorOf(OPERATOR), data: { name: PLAN_NAMES[plan], plan, was } })
  })
}
