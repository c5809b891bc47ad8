import type { Actor } from '@/core/audit'
import type { Payment } from '@/generated/prisma/client'
import { auditPayment } from '../audit-payment'
import type { Books } from '../books/books'
import { awaitsSignature } from '../payment-state'
import { loadToRebook, rebook } from '../rebook'

/**
 * Gives back all that a payment took, if it still awaits its signature. Only a stored signature is ever handed out,
 * and none can be stored after this, so nobody holds anything that could move the money.
 */
export async function failSigning(books: Books, payment: Payment, actor: Actor, cause: string): Promise<void> {
  if (!awaitsSignature(payment)) return
  await loadToRebook(books, [payment])
  const approvalId = payment.approvalId ?? undefined
  auditPayment(books, 'payment.sign_failed', actor, payment, { signer: 'cdp', cause, approvalId })
  // The key's next try has the same nonce, and what the chain says of it must find that payment.
  rebook(books, payment, { status: 'failed', closedAt: books.now, signFailed: true, nonce: null })
  if (approvalId) await returnApproval(books, approvalId)
}

/** It is good for the rest of its time. One that no person gave waits for a person again, so that it lifts no hold. */
async function returnApproval(books: Books, id: string): Promise<void> {
  await books.load([{ kind: 'approval', id }])
  const approval = books.approvals.get(id)
  if (!approval) throw new Error(`Approval ${id} is missing`)
  books.approvals.update(approval, { paymentId: null })
  if ((approval.decidedBy as Actor).type === 'system')
    books.approvals.update(approval, { status: 'pending', decidedBy: null, decidedAt: null })
}
