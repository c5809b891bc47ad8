import { MICROS_PER_USD } from '@/core/money'
import { addMs, DAY_MS } from '@/core/time'

export const PLANS = ['free', 'team', 'business'] as const
export type Plan = (typeof PLANS)[number]

export const PLAN_NAMES: Record<Plan, string> = { free: 'Free', team: 'Team', business: 'Business' }

export const TRIAL_DAYS = 30

export interface PlanTerms {
  /** The limit on real money spent in a UTC month. */
  monthlyLimitMicros?: bigint
  auditDays: number
  slack: boolean
  fullSavings: boolean
}

const PAID: PlanTerms = { auditDays: 365, slack: true, fullSavings: true }

export const PLAN_TERMS: Record<Plan, PlanTerms> = {
  free: { monthlyLimitMicros: 50n * MICROS_PER_USD, auditDays: 30, slack: false, fullSavings: false },
  team: PAID,
  business: PAID,
}

/** An organization's plan over time. A trial ends by the clock alone, so that nothing has to run at that moment. */
export interface Subscription {
  plan: Plan
  /** Until this time the organization is on the Team plan. */
  trialEndsAt?: Date
}

/** An organization that is older than the plans has its trial from when they were turned on. */
export function subscriptionOf(assigned: Plan | null | undefined, createdAt: Date, plansOnSince: Date): Subscription {
  if (assigned) return { plan: assigned }
  return { plan: 'free', trialEndsAt: addMs(createdAt > plansOnSince ? createdAt : plansOnSince, TRIAL_DAYS * DAY_MS) }
}

export function isOnTrial({ trialEndsAt }: Subscription, now: Date): boolean {
  return trialEndsAt !== undefined && now < trialEndsAt
}

export function planAt(subscription: Subscription, now: Date): Plan {
  return isOnTrial(subscription, now) ? 'team' : subscription.plan
}

/** There is no subscription while plans are off. */
export function monthlyLimitAt(subscription: Subscription | undefined, now: Date): bigint | undefined {
  return subscription && PLAN_TERMS[planAt(subscription, now)].monthlyLimitMicros
}
