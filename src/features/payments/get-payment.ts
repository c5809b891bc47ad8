import type { AuditType } from '@/core/audit'
import { notFound } from '@/core/errors'
import { readNamesIn } from '../agents/names'
import { type EventView, toEventView } from '../audit/view'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { type DecisionView, readDecisionViewer } from './decision-view'
import { type PaymentView, toPaymentView } from './view'

const MAX_TIMELINE_EVENTS = 500

// The rest of a mandate's life belongs to no one payment.
const MANDATE_TYPES: AuditType[] = ['mandate.requested', 'mandate.approved']

export interface PaymentDetailView extends PaymentView {
  decision: DecisionView
  /** Oldest first, with the events of the approval or the mandate that let it through. */
  timeline: EventView[]
}

export const get = readerProcedure.input(byIdSchema).query(async ({ ctx, input }): Promise<PaymentDetailView> => {
  const { db, organizationId } = ctx
  const payment = await db.payment.findFirst({ where: { id: input.id, organizationId } })
  if (!payment) throw notFound('payment')
  const subjectIds = [payment.id, payment.approvalId].filter((id) => id !== null)
  const ofMandate = payment.mandateId ? [{ subjectId: payment.mandateId, type: { in: MANDATE_TYPES } }] : []
  const [decision, events, nameOf, now] = await Promise.all([
    db.decision.findUniqueOrThrow({ where: { id: payment.decisionId } }),
    db.auditEvent.findMany({
      where: { organizationId, OR: [{ subjectId: { in: subjectIds } }, ...ofMandate] },
      orderBy: { sequence: 'asc' },
      take: MAX_TIMELINE_EVENTS,
    }),
    readNamesIn(ctx, [payment]),
    ctx.ledger.now(),
  ])
  const toDecisionView = await readDecisionViewer(ctx, [decision])
  const decided = toDecisionView(decision)
  return {
    ...toPaymentView(payment, nameOf, decided, now),
    decision: decided,
    timeline: events.map((event) => toEventView(event, nameOf, ctx)),
  }
})
