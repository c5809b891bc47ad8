import { withoutPort } from '@/core/hosts'
import type { Facts } from '../spend'
import type { Matcher } from './matches'
import { isUnconditional, type Limit } from './rule'

/** The one bucket of a limit that counts `per: total`. */
export const TOTAL = ''

/** Under which of a limit's buckets a payment counts: none if it does not match, or lacks what the limit counts per. */
export function bucketsOf(limit: Pick<Limit, 'when' | 'then'>, facts: Facts, matches: Matcher): string[] {
  const { per } = limit.then
  // Money that left a shared wallet is nobody's in particular.
  if (facts.agentId === undefined) return per === 'total' && isUnconditional(limit) ? [TOTAL] : []
  if (!matches(limit.when)) return []
  if (per === 'total') return [TOTAL]
  if (per === 'payee') return facts.payees
  // Without its port, or each port would have a budget of its own.
  const bucket = per === 'host' ? facts.host && withoutPort(facts.host) : facts[`${per}Id`]
  return bucket ? [bucket] : []
}
