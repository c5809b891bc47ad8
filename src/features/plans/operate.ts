import { fault } from '@/core/errors'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { type Plan, PLAN_NAMES } from '@/policy/plan'

// What only the operator can do. Each of these can be repeated.

type Installation = Pick<Services, 'db' | 'ledger'>

export async function turnPlansOn(services: Installation): Promise<void> {
  await services.db.plansOn.createMany({ data: { id: 1, since: await services.ledger.now() }, skipDuplicates: true })
  await refreshSettings(services)
}

/** Assigned plans and prices are kept. */
export async function turnPlansOff(services: Installation): Promise<void> {
  await services.db.plansOn.deleteMany()
  await refreshSettings(services)
}

/** Has every server forget what it cached. One organization at a time, so that none waits for another's lock. */
async function refreshSettings({ db, ledger }: Installation): Promise<void> {
  const missed: string[] = []
  for (const { id } of await db.organization.findMany({ select: { id: true } }))
    await ledger.change(id, () => Promise.resolve()).catch(() => missed.push(id))
  if (missed.length > 0)
    throw fault('busy', 'busy', `The change is not yet in force for ${missed.join(', ')}. Run the command again.`)
}

/** Ends a trial, whatever the plan. */
export function assignPlan({ ledger }: Installation, organizationId: string, plan: Plan): Promise<void> {
  return ledger.change(organizationId, async (tx) => {
    const where = { id: organizationId }
    const { plan: was } = await tx.db.organization.findUniqueOrThrow({ where })
    if (was === plan) return
    await tx.db.organization.update({ where, data: { plan } })
    tx.audit({ type: 'plan.assigned', actor: { type: 'operator' }, data: { name: PLAN_NAMES[plan], plan, was } })
  })
}

export async function setPrice(db: Queries, plan: Plan, euroCents: number | null): Promise<void> {
  if (euroCents === null) await db.planPrice.deleteMany({ where: { plan } })
  else await db.planPrice.upsert({ where: { plan }, create: { plan, euroCents }, update: { euroCents } })
}
