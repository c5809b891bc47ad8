import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { fault } from '@/core/errors'
import { MAX_APPROVAL_WAIT_SECONDS } from '@/core/limits'
import { idSchema } from '@/core/schemas'
import { SECOND_MS } from '@/core/time'
import type { ApprovalStatus } from '@/generated/prisma/client'
import { approvalStatusAt } from '@/ledger/approvals/status'
import type { Services } from '@/ledger/services'
import { inWaitingRoom } from '@/ledger/waiting-room'
import { agentProcedure } from './procedures'

const POLL_MS = 400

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
  .input(z.object({ approvalId: idSchema, waitSeconds: z.number().min(0).max(MAX_APPROVAL_WAIT_SECONDS).default(0) }))
  .query(({ ctx: { services, caller }, input, signal }) =>
    inWaitingRoom(services, caller.agentId, async () => {
      const deadline = performance.now() + input.waitSeconds * SECOND_MS
      for (;;) {
        const progress = await readProgress(services, caller.agentId, input.approvalId)
        const leftMs = deadline - performance.now()
        if (progress.status !== 'pending' || leftMs <= 0) return progress
        await sleep(Math.min(POLL_MS, leftMs), undefined, { signal })
      }
    }),
  )
