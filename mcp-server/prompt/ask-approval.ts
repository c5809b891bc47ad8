import type { PendingApproval } from '@/client/agent-api'
import type { Client } from '@/client/client'
import { failure, withDetails } from '@/client/failure'
import { readApproval } from '../tools/get-approval-status'
import type { Question } from './offer-page'

/** The prompt for a held payment. `resume` repeats the call under its key once a person has approved. */
export function askApproval(
  client: Client,
  held: PendingApproval,
  noun: 'payment' | 'refund',
  resume: () => Promise<object>,
): Question {
  const { approvalId, approvalUrl, amountUsd, idempotencyKey } = held

  async function conclude(status: string): Promise<object> {
    try {
      if (status === 'denied') throw failure('approval_denied', `A person denied this ${noun}.`)
      if (status === 'expired') throw failure('approval_expired', 'This approval was not decided or used in time.')
      return await resume()
    } catch (error) {
      throw withDetails(error, { approvalId, idempotencyKey })
    }
  }

  return {
    url: approvalUrl,
    message: `Your agent's ${noun} of $${amountUsd} needs approval. Open Budgetbrake to approve or deny it.`,
    async awaitDecision(waitSeconds, waiting) {
      const { status } = await readApproval(client, { approvalId, waitSeconds }, waiting)
      return status === 'pending' ? undefined : () => conclude(status)
    },
  }
}
