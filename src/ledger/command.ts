import type { SpendingCaller } from '@/core/caller'
import { type Fault, fault, isFault } from '@/core/errors'
import type { Books } from './books/books'
import type { Need } from './books/needs'

/** A step that shares its transaction with others. */
export interface Command<Result> {
  caller: SpendingCaller
  /** It goes before all that is not urgent, and no agent's flood can keep it out. */
  isUrgent?: boolean
  /** What to read ahead, together with the rest of its batch. */
  needs(books: Books): Need[]
  /** A denial is a result. What it throws undoes the batch, so it may run again on fresh books. */
  run(books: Books): Result | Promise<Result>
}

export function unknownKey(): Fault {
  return fault('unauthorized', 'unauthorized', 'The agent key is missing, unknown or revoked.')
}

export function unknownGateway(): Fault {
  return fault('unauthorized', 'unknown_gateway', 'The gateway key is missing, unknown or revoked.')
}

export function busy(cause?: unknown): Fault {
  return fault(
    'busy',
    'agent_busy',
    'The ledger is busy or out of reach, and nothing was decided. Retry with the same key.',
    cause,
  )
}

const CLOCK_BEHIND = 'clock_behind'

/** A limit knows nothing of what was spent before its first window, so it cannot judge a payment there. */
export function clockBehind(): Fault {
  const message =
    "The database's clock has gone back to before one of this agent's limits began to count, and nothing was decided. " +
    'Retry with the same key once the operator has set it right.'
  return fault('busy', 'agent_busy', message, CLOCK_BEHIND)
}

/** A fault is the database's, and the same for all. Anything else may be the doing of one request. */
export function failsWholeBatch(error: unknown): boolean {
  return isFault(error) && error.cause !== CLOCK_BEHIND
}
