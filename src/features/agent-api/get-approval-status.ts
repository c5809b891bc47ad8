import { z } from 'zod'
import { fault } from '@/core/errors'
import { idSchema } from '@/core/schemas'
import type { ApprovalStatus } from '@/generated/prisma/client'
import { approvalStatusAt } from '@/ledger/approvals'
import type { Services } from '@/ledger/services'
import { waitSecondsSchema, whilePending } from './long-poll'
import { agentProcedure } from './procedures'

export interface ApprovalProgress {
  approvalId: string
  status: ApprovalStatus
  idempotencyKey: string
  intentId?: string
  /** Until when it waits or, once approved, can be used. */
  expiresAt?: string
}

async function readProgress({ db, ledger }: Services, agentId: string, id: string): Promise<ApprovalProgress> {
  const [approval, now] = await Promise.all([db.approval.findFirst({ where: { id, agentId } }), ledger.now()])
  if (!approval) throw fault('not_found', 'approval_not_found', 'This agent has no such approval.')
  const status = approvalStatusAt(approval, now)
  const isLive = status === 'pending' || (status === 'approved' && !approval.paymentId)
  return {
    approvalId: id,
    status,
    idempotencyKey: approval.idempotencyKey,
    intentId: approval.paymentId ?? undefined,
    expiresAt: isLive ? approval.expiresAt.toISOString() : undefined,
  }
}

export const getApprovalStatus = agentProcedure
  .input(z.object({ approvalId: idSchema, waitSeconds: waitSecondsSchema }))
  .query(
    ({
      ctx: {
        services,
        caller: { agentId },
      },
      input: { approvalId, waitSeconds },
      signal,
    }) => whilePending(services, { agentId, waitSeconds, signal }, () => readProgress(services, agentId, approvalId)),
  )
