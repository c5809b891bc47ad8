import type { DecisionState, Denial } from '../decision'
import type { Spend } from '../spend'

export function checkPlanLimit(spend: Spend, { plan }: DecisionState): Denial[] {
  if (!plan || spend.money !== 'real' || spend.reserveMicros <= 0n) return []
  if (plan.usedMicros + spend.reserveMicros <= plan.limitMicros) return []
  return [{ code: 'plan_limit_reached', ...plan }]
}
