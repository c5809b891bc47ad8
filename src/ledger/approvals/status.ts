import type { Approval, ApprovalStatus } from '@/generated/prisma/client'

/** Readers compare the time themselves, since an expiry is written down only some time after it. */
export function approvalStatusAt(
  approval: Pick<Approval, 'status' | 'expiresAt' | 'paymentId'>,
  now: Date,
): ApprovalStatus {
  const canExpire = approval.status !== 'denied' && approval.paymentId === null
  return canExpire && approval.expiresAt <= now ? 'expired' : approval.status
}

/** Pending, or approved and not yet used. */
export function isLive(approval: Approval, now: Date): boolean {
  const status = approvalStatusAt(approval, now)
  return status === 'pending' || (status === 'approved' && approval.paymentId === null)
}
