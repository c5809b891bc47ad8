import PQueue from 'p-queue'
import type { Services } from '@/ledger/services'
import { inSnapshot } from '@/ledger/snapshot'
import type { Queries } from '@/platform/database'

/** Half of the snapshots that may run at once, so that reports always find one. */
const MOST_COPIES_AT_ONCE = 2

type Reading<Result> = (snapshot: Queries) => Promise<Result>

export function inStatementSnapshot<Result>(
  services: Services,
  organizationId: string,
  work: Reading<Result>,
): Promise<Result> {
  return inSnapshot(services, organizationId, async (snapshot) => {
    // Compiling these queries takes longer than it saves, and a cursor is always read to its end.
    await snapshot.$executeRaw`
      SELECT set_config('jit', 'off', true), set_config('cursor_tuple_fraction', '1', true),
        set_config('statement_timeout', '8min', true)`
    return work(snapshot)
  })
}

/** For work that copies every line of a month. */
export function inTurnToCopy<Result>(
  services: Services,
  organizationId: string,
  work: Reading<Result>,
): Promise<Result> {
  const queue = services.once('statement-copies', () => new PQueue({ concurrency: MOST_COPIES_AT_ONCE }))
  return queue.add(() => inStatementSnapshot(services, organizationId, work))
}
