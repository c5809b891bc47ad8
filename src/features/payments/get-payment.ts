import { notFound } from '@/core/errors'
import { readNamesIn } from '../agents/names'
import { type EventView, toEventView } from '../audit/view'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { type DecisionView, readDecisionViewer } from './decision-view'
import { type PaymentView, toPaymentView } from './view'

const MAX_TIMELINE_EVENTS = 500

export interface PaymentDetailView extends PaymentView {
  decision: DecisionView
  /** Oldest first, with the events of the approval that let it through. */
  timeline: EventView[]
}

export const get = readerProcedure.input(byIdSchema).query(async ({ ctx, input }): Promise<PaymentDetailView> => {
  const { db, organizationId } = ctx
  const payment = await db.payment.findFirst({ where: { id: input.id, organizationId } })
  if (!payment) throw notFound('payment')
  const subjectIds = [payment.id, payment.approvalId].filter((id) => id !== null)
  const [decision, events, nameOf, now] = await Promise.all([
    db.decision.findUniqueOrThrow({ where: { id: payment.decisionId } }),
    db.auditEvent.findMany({
      where: { organizationId, subjectId: { in: subjectIds } },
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
