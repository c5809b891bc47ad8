import { checkAmount } from './checks/amount'
import { checkChallenge } from './checks/challenge'
import { checkReach } from './checks/reach'
import { checkVelocity } from './checks/velocity'
import type { Decision, DecisionSettings, DecisionState, Denial } from './decision'
import { findHolds, liftsHolds } from './holds'
import type { Spend } from './spend'

/** The one decision for every rail. It reads no clock, database or network. */
export function decide(spend: Spend, settings: DecisionSettings, state: DecisionState, now: Date): Decision {
  const { policy } = settings
  const denials: Denial[] = [
    ...(settings.frozen ? [{ code: 'frozen' as const }] : []),
    ...spend.defects.map((code) => ({ code })),
    ...checkReach(spend, settings),
    ...checkChallenge(spend, policy),
    ...checkAmount(spend, policy, state.usage),
    ...checkVelocity(spend, policy, state.usage),
  ]
  if (denials.length > 0) {
    // A balance alone denies nothing, since it may be out of date.
    if (state.balanceMicros !== undefined && state.balanceMicros < spend.reserveMicros) {
      denials.push({ code: 'insufficient_funds' })
    }
    return { outcome: 'deny', denials }
  }

  const holds = findHolds(spend, policy, state)
  if (holds.length === 0 || (state.grant && liftsHolds(state.grant, holds, spend, now))) {
    return { outcome: 'allow', lifted: holds }
  }
  return { outcome: 'hold', holds }
}
