import type { DecisionSettings, Denial, Usage } from '../decision'
import type { Spend } from '../spend'

/** A person's daily cap over all their agents. Without one, their agents pay nothing. */
export function checkMemberCap(spend: Spend, { memberCapMicros = 0n }: DecisionSettings, usage: Usage): Denial[] {
  if (spend.memberId === undefined || spend.reserveMicros <= 0n) return []
  if (usage.memberTodayMicros + spend.reserveMicros <= memberCapMicros) return []
  return [{ code: 'member_cap_exceeded', limitMicros: memberCapMicros, usedMicros: usage.memberTodayMicros }]
}
