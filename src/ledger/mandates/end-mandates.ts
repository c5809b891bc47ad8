import type { Actor } from '@/core/audit'
import type { Prisma } from '@/generated/prisma/client'
import type { LedgerTx } from '../transaction'
import { auditMandate } from './audit-mandate'
import { LIVE_MANDATE_STATUSES } from './status'

export type MandateCause = 'timed_out' | 'key_revoked' | 'agent_archived' | 'restored'

/** Ends those of the pending, active or exhausted mandates that match, and tells how many they were. */
export async function endMandates(
  tx: LedgerTx,
  matching: Prisma.MandateWhereInput,
  cause: MandateCause,
  actor: Actor,
): Promise<number> {
  const { books, db, organizationId } = tx
  const found = await db.mandate.findMany({
    where: { ...matching, organizationId, status: { in: LIVE_MANDATE_STATUSES } },
    select: { id: true },
  })
  await books.load(found.map(({ id }) => ({ kind: 'mandate', id })))
  for (const mandate of found.flatMap(({ id }) => books.mandates.get(id) ?? [])) {
    const status = mandate.expiresAt <= books.now ? 'expired' : 'revoked'
    books.mandates.update(mandate, { status })
    auditMandate(books, `mandate.${status}`, actor, mandate, { cause })
  }
  return found.length
}
