import type { Plan } from './plan/make-plan'
import type { State } from './state'

// An apply holds the organization's lock, so its payments wait. Its size is counted and not timed, so that the same
// file gets the same answer on a busy machine.

/** Up to here, a card request that waits for the lock is still answered within its deadline. */
export const QUICK_SIZE = 100
/** Up to here, the transaction ends well before its time runs out. */
export const MAX_SIZE = 2000

const ROWS_READ_PER_UNIT = 250

/** How much work an apply is under the lock, where it also reads the state again. A unit is one small write. */
export function sizeOf({ steps }: Plan, state: State): number {
  if (steps.length === 0) return 0
  const holders = [...state.agents, ...state.teams]
  const rows = [
    state.payees.length + state.blockedPayees.length / 5 + state.people.length,
    ...holders.map(({ rules }) => 2 + rules.length),
    ...state.catalog.map(({ endpoints }) => 1 + endpoints.length),
  ]
  const read = rows.reduce((sum, count) => sum + count) / ROWS_READ_PER_UNIT
  return Math.ceil(steps.reduce((sum, { weight = 1 }) => sum + weight, read))
}
