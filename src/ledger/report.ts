import type { Payment } from '@/generated/prisma/client'
import { auditPayment } from './audit-payment'
import type { Books } from './books/books'
import { actorOf, type Caller, type Command } from './command'
import { awaitsSignature, isInDoubt, isMadeRefund } from './payment-state'

// What a client says of its paid request. It is a hint: nothing here settles a payment or gives budget back.

export interface Report {
  outcome: 'answered' | 'no_answer' | 'cancelled' | 'not_sent'
  httpStatus?: number
  transaction?: string
  reason?: string
}

export type Progress = Pick<Payment, 'status' | 'delivery'>

/** Its result is undefined where the caller has no such payment. */
function onOwnPayment(
  caller: Caller,
  id: string,
  apply: (books: Books, payment: Payment) => void,
): Command<Progress | undefined> {
  return {
    caller,
    needs: () => [{ kind: 'payment', id }],
    run(books) {
      const payment = books.payments.get(id)
      if (payment?.agentId !== caller.agentId) return undefined
      if (payment.delivery !== 'delivered' && !awaitsSignature(payment)) apply(books, payment)
      return { status: payment.status, delivery: payment.delivery }
    },
  }
}

export function renewLease(caller: Caller, paymentId: string): Command<Progress | undefined> {
  return onOwnPayment(caller, paymentId, (books, payment) => {
    if (!payment.nonce) return
    markSigned(books, caller, payment)
    books.payments.update(payment, { inDoubt: isInDoubt(payment, books.now), leaseAt: books.now })
  })
}

export function takeReport(caller: Caller, paymentId: string, report: Report): Command<Progress | undefined> {
  return onOwnPayment(caller, paymentId, (books, payment) => {
    if (!payment.nonce) return takeAcknowledgement(books, caller, payment, report)
    if (report.outcome !== 'not_sent') markSigned(books, caller, payment)
    if (report.outcome === 'answered') return takeAnswer(books, caller, payment, report)
    if (payment.inDoubt) return
    books.payments.update(payment, { inDoubt: true })
    const type =
      report.outcome === 'not_sent' && !payment.encryptedSignature ? 'payment.sign_failed' : 'payment.in_doubt'
    auditPayment(books, type, actorOf(caller), payment, { outcome: report.outcome })
  })
}

/** Of a payment that it did not sign, an agent can say only that it has our answer that its refund was made. */
function takeAcknowledgement(books: Books, caller: Caller, payment: Payment, report: Report): void {
  if (!isMadeRefund(payment) || report.outcome !== 'answered' || !isSuccess(report.httpStatus)) return
  books.payments.update(payment, { delivery: 'delivered', inDoubt: false })
  auditPayment(books, 'payment.delivered', actorOf(caller), payment)
}

function isSuccess(httpStatus = 0): boolean {
  return httpStatus >= 200 && httpStatus < 400
}

function markSigned(books: Books, caller: Caller, payment: Payment): void {
  if (payment.status !== 'authorized') return
  books.payments.update(payment, { status: 'submitted' })
  auditPayment(books, 'payment.signed', actorOf(caller), payment)
}

function takeAnswer(
  books: Books,
  caller: Caller,
  payment: Payment,
  { httpStatus = 0, transaction, reason }: Report,
): void {
  const delivery = isSuccess(httpStatus) ? 'delivered' : 'not_delivered'
  if (delivery === payment.delivery) return
  books.payments.update(payment, {
    delivery,
    httpStatus,
    inDoubt: delivery !== 'delivered',
    sellerReason: reason ?? null,
    reportedTransaction: transaction ?? null,
    status: transaction && payment.status === 'submitted' ? 'pending_settlement' : payment.status,
  })
  auditPayment(books, `payment.${delivery}`, actorOf(caller), payment, { httpStatus })
}
