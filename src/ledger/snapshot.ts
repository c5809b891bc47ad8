import PQueue from 'p-queue'
import { fault } from '@/core/errors'
import { MINUTE_MS } from '@/core/time'
import type { Queries } from '@/platform/database'
import type { Services } from './services'

/** Well under the pool's size, since work in a snapshot may need a second connection to end. */
const MOST_AT_ONCE = 4
const MOST_PER_ORGANIZATION = 24

/** Runs a long read in a repeatable-read snapshot, without the lock. Only a few run at once. */
export async function inSnapshot<Result>(
  services: Services,
  organizationId: string,
  work: (snapshot: Queries) => Promise<Result>,
): Promise<Result> {
  const queue = services.once('snapshots', () => new PQueue({ concurrency: MOST_AT_ONCE }))
  const counts = services.once('snapshots-by-organization', () => new Map<string, number>())
  const others = counts.get(organizationId) ?? 0
  if (others >= MOST_PER_ORGANIZATION)
    throw fault('busy', 'busy', 'Too many sums are under way. Try again in a moment.')
  const run = async (snapshot: Queries): Promise<Result> => {
    // It holds no lock, and may have to outlast another transaction's wait for one.
    await snapshot.$executeRaw`SET LOCAL idle_in_transaction_session_timeout = '1min'`
    return work(snapshot)
  }
  counts.set(organizationId, others + 1)
  try {
    const options = { isolationLevel: 'RepeatableRead', maxWait: 5000, timeout: 10 * MINUTE_MS } as const
    // An organization with many reads in progress gets a lower priority.
    return await queue.add(() => services.db.$transaction(run, options), { priority: -others })
  } finally {
    counts.set(organizationId, (counts.get(organizationId) ?? 1) - 1)
  }
}
