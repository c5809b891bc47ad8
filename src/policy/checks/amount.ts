import type { Denial, Usage } from '../decision'
import type { Policy } from '../policy'
import type { Spend } from '../spend'

/** The bounds on one payment, and on one day's. */
export function checkAmount(spend: Spend, policy: Policy, usage: Usage): Denial[] {
  if (spend.isCardCheck) return []
  // Without a price there is nothing to weigh, and a defect already says why there is none.
  if (spend.reserveMicros <= 0n) return spend.defects.length > 0 ? [] : [{ code: 'invalid_amount' }]
  const denials: Denial[] = []
  if (spend.ceilingMicros !== undefined && spend.judgeMicros > spend.ceilingMicros) {
    denials.push({ code: 'max_amount_exceeded', limitMicros: spend.ceilingMicros })
  }
  if (spend.judgeMicros > policy.maxPerPaymentMicros) {
    denials.push({ code: 'amount_exceeds_per_transaction', limitMicros: policy.maxPerPaymentMicros })
  }
  if (usage.todayMicros + spend.reserveMicros > policy.dailyCapMicros) {
    denials.push({ code: 'daily_cap_exceeded', limitMicros: policy.dailyCapMicros, usedMicros: usage.todayMicros })
  }
  return denials
}
