import type { Actor } from '@/core/audit'
import type { Approval } from '@/generated/prisma/client'
import type { Books } from '../books/books'
import { type ApprovalCause, moveApproval } from './move'

/** Ends those of the pending or unused approvals that match, and tells how many they were. */
export async function endApprovals(
  books: Books,
  matches: (approval: Approval) => boolean,
  cause: ApprovalCause,
  actor: Actor,
): Promise<number> {
  await books.load([{ kind: 'openApprovals' }])
  const isOpen = ({ status, paymentId }: Approval): boolean =>
    (status === 'pending' || status === 'approved') && !paymentId
  const ended = books.approvals.filter((approval) => isOpen(approval) && matches(approval))
  for (const approval of ended) moveApproval(books, approval, 'expired', actor, { cause })
  return ended.length
}
