import type { Scope } from '../agents/agent'

/**
 * The sequence of the first event at or after a time, or one past the last.
 * Events are numbered in the order of their times, so bisection spares every payment an index on time.
 */
export async function sequenceAt({ db, organizationId }: Scope, time: Date): Promise<bigint> {
  const { auditSequence } = await db.ledger.findUniqueOrThrow({ where: { organizationId } })
  let [low, high] = [1n, auditSequence + 1n]
  while (low < high) {
    const sequence = (low + high) / 2n
    const { createdAt } = await db.auditEvent.findUniqueOrThrow({
      where: { organizationId_sequence: { organizationId, sequence } },
      select: { createdAt: true },
    })
    if (createdAt < time) low = sequence + 1n
    else high = sequence
  }
  return low
}
