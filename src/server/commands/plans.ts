import { forTerminal } from '@/core/terminal'
import { readPlanOffers } from '@/features/plans/entitlements'
import { formatEuros, parseEuros } from '@/features/plans/euros'
import { assignPlan, setPrice, turnPlansOff, turnPlansOn } from '@/features/plans/operate'
import type { Services } from '@/ledger/services'
import { isOnTrial, type Plan, PLAN_NAMES, planAt, subscriptionOf, TRIAL_DAYS } from '@/policy/plan'
import { describeOrganization, findOrganization, withInstallation } from './installation'
import { print } from './terminal'

export interface PlansOptions {
  data?: string
  organization?: string
  json?: boolean
}

interface OrganizationPlan {
  id: string
  name: string
  /** The plan in force. While plans are off, the assigned plan. */
  plan: Plan | null
  trialEndsAt?: Date
}

const OFF = 'Plans are off, so no organization has a limit. Turn them on with `budgetbrake plans on`.'

const priceOf = (euros: string | null): string => (euros === null ? 'no price' : `€${euros} a month`)

async function readOrganizationPlans(
  { db, ledger }: Services,
  plansOnSince: Date | undefined,
): Promise<OrganizationPlan[]> {
  const now = await ledger.now()
  return (await db.organization.findMany({ orderBy: { id: 'asc' } })).map(({ id, name, plan, createdAt }) => {
    if (!plansOnSince) return { id, name, plan }
    const subscription = subscriptionOf(plan, createdAt, plansOnSince)
    const trialEndsAt = isOnTrial(subscription, now) ? subscription.trialEndsAt : undefined
    return { id, name, plan: planAt(subscription, now), trialEndsAt }
  })
}

export function list(options: PlansOptions): Promise<void> {
  return withInstallation(options, async (services) => {
    const since = (await services.db.plansOn.findFirst())?.since
    const [plans, organizations] = await Promise.all([
      readPlanOffers(services.db),
      readOrganizationPlans(services, since),
    ])
    const lines = [
      since ? `Plans are on, since ${since.toISOString()}.` : OFF,
      ...plans.map(({ name, priceEur }) => `  ${PLAN_NAMES[name]}: ${priceOf(priceEur)}`),
      ...organizations.map(({ plan, trialEndsAt, ...organization }) => {
        const trial = trialEndsAt ? `, on trial until ${trialEndsAt.toISOString()}` : ''
        return `${describeOrganization(organization)}: ${plan ? PLAN_NAMES[plan] : 'no plan'}${trial}`
      }),
    ]
    const text = options.json ? JSON.stringify({ onSince: since ?? null, plans, organizations }) : lines.join('\n')
    await print(forTerminal(`${text}\n`))
  })
}

export async function turnOn(options: PlansOptions): Promise<void> {
  await withInstallation(options, turnPlansOn)
  console.log(`Plans are on. An organization with no plan assigned has Team for ${TRIAL_DAYS} days, and then Free.`)
}

export async function turnOff(options: PlansOptions): Promise<void> {
  await withInstallation(options, turnPlansOff)
  console.log('Plans are off. Prices and assigned plans are kept.')
}

export async function price(plan: Plan, typed: string, options: PlansOptions): Promise<void> {
  const cents = typed.trim().toLowerCase() === 'none' ? null : parseEuros(typed)
  await withInstallation(options, (services) => setPrice(services, plan, cents))
  console.log(`${PLAN_NAMES[plan]}: ${priceOf(cents === null ? null : formatEuros(cents))}.`)
}

export function assign(plan: Plan, options: PlansOptions): Promise<void> {
  return withInstallation(options, async (services) => {
    const organization = await findOrganization(services.db, options.organization)
    await assignPlan(services, organization.id, plan)
    console.log(`${describeOrganization(organization)} is on ${PLAN_NAMES[plan]}.`)
    if ((await services.db.plansOn.count()) === 0) console.log(OFF)
  })
}
