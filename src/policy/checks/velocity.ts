import type { Denial, Usage } from '../decision'
import type { Policy } from '../policy'
import type { Spend } from '../spend'

export function checkVelocity(spend: Spend, policy: Policy, usage: Usage): Denial[] {
  const { maxPayments, maxMicros } = policy.velocity ?? {}
  const denials: Denial[] = []
  if (maxPayments !== undefined && spend.isNewPayment && usage.recentPayments >= maxPayments) {
    denials.push({ code: 'velocity_tx_exceeded' })
  }
  if (maxMicros !== undefined && usage.recentMicros + spend.reserveMicros > maxMicros) {
    denials.push({ code: 'velocity_usd_exceeded', limitMicros: maxMicros, usedMicros: usage.recentMicros })
  }
  return denials
}
