import { z } from 'zod'
import { idempotencyKeySchema } from '@/core/agent-request'
import { STRIPE } from '@/core/audit'
import { addMs, fromUnixSeconds, HOUR_MS, MINUTE_MS, toUnixSeconds } from '@/core/time'
import type { Payment } from '@/generated/prisma/client'
import { auditPayment, loadToAdjust, newPayment, reserve } from '@/ledger/budget'
import type { LedgerTx } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import { mayHurry } from '../stripe/catch-up'
import { stripeClient } from '../stripe/client'
import { requireStripeConnection } from '../stripe/connection'
import { stripeStatusOf, toStripeFault } from '../stripe/errors'
import { bookRefundUpdate, hasFailed, type RefundUpdate } from './progress'
import { confirmRefund, REFUNDS } from './rail'
import { codeSchema, isRefundOf, seenRefundSchema } from './stripe-refunds'

/** Stripe's clock is not ours. */
const OVERLAP_MS = 10 * MINUTE_MS
/** For a recovery that keeps failing. */
const SLOW_RETRY_MS = HOUR_MS

/** The metadata from which books that have lost a refund can make its payment again. */
export function traceOf({ agentId, idempotencyKey, fingerprint }: Payment): Record<string, string> {
  return { budgetbrake_agent: agentId, budgetbrake_key: idempotencyKey, budgetbrake_request: fingerprint }
}

const tracedSchema = z.object({
  created: z.int(),
  payment_intent: z.string().nullable().default(null),
  metadata: z.object({
    budgetbrake_agent: codeSchema,
    budgetbrake_key: idempotencyKeySchema,
    budgetbrake_request: z.string().regex(/^[\w-]{43}$/),
  }),
})

const chargeSchema = z.object({ id: z.string(), customer: z.string().nullish() })

/** Books the refunds that agents made after the backup which their organization was restored from. */
export async function recoverRefunds(services: Services): Promise<void> {
  const where = { refundsLostSince: { not: null }, stripeConnection: { isNot: null } }
  const restored = await services.db.organization.findMany({ where, include: { stripeConnection: true } })
  const lastTries = services.once('refund-recoveries', () => new Map<string, Date>())
  for (const { id: organizationId, refundsLostSince, stripeConnection } of restored) {
    if (!refundsLostSince || !stripeConnection) continue
    const [now, lastTry] = [await services.ledger.now(), lastTries.get(organizationId)]
    if (!mayHurry(services, 'refunds', stripeConnection) && lastTry && now < addMs(lastTry, SLOW_RETRY_MS)) continue
    lastTries.set(organizationId, now)
    await recoverSince(services, organizationId, refundsLostSince).catch((error: unknown) => {
      const err = stripeStatusOf(error) ? toStripeFault(error) : error
      services.log.warn({ err, organizationId }, "A read of Stripe's refunds failed, and will be tried again")
    })
  }
}

async function recoverSince(services: Services, organizationId: string, since: Date): Promise<void> {
  const stripe = await stripeClient(services.settings, await requireStripeConnection(services, organizationId))
  const created = { gte: toUnixSeconds(addMs(since, -OVERLAP_MS)) }
  for await (const found of stripe.refunds.list({ created, limit: 100 }))
    await recoverOne(services, organizationId, found)
  await services.db.organization.update({ where: { id: organizationId }, data: { refundsLostSince: null } })
}

/** Books one of Stripe's refunds, if its metadata says that an agent of the organization made it. */
export async function recoverOne(services: Services, organizationId: string, found: unknown): Promise<void> {
  const { db, ledger, settings } = services
  const traced = tracedSchema.safeParse(found).data
  if (!traced) return
  const seen = seenRefundSchema.parse(found)
  const { paymentId: id, charge, micros: amountMicros, ...update } = seen
  if (!id || !charge) return
  const known = await db.payment.findUnique({ where: { id } })
  // The backup may hold it as never sent, and the freeze may since have given its budget back.
  if (known?.organizationId === organizationId && isRefundOf(known, seen))
    await ledger.submit(bookRefundUpdate(known, seen))
  const {
    budgetbrake_agent: agentId,
    budgetbrake_key: idempotencyKey,
    budgetbrake_request: fingerprint,
  } = traced.metadata
  if (known || hasFailed(update) || !(await db.agent.count({ where: { id: agentId, organizationId } }))) return
  const connection = await requireStripeConnection(services, organizationId)
  const stripe = await stripeClient(settings, connection)
  const { customer } = chargeSchema.parse(await stripe.charges.retrieve(charge))
  const terms = { money: connection.money, amountMicros, charge, customer: customer ?? undefined }
  const origin = { paymentIntent: traced.payment_intent, createdAt: fromUnixSeconds(traced.created) }
  const lost = { ...update, id, agentId, idempotencyKey, fingerprint, ...terms, ...origin }
  await ledger.record(organizationId, (tx) => recoverRefund(tx, lost))
}

/** A refund of ours that Stripe has, and that the books lost in a restore. */
interface LostRefund
  extends
    RefundUpdate,
    Pick<Payment, 'id' | 'agentId' | 'idempotencyKey' | 'fingerprint' | 'money' | 'amountMicros' | 'createdAt'> {
  charge: string
  customer?: string
  paymentIntent: string | null
}

/** Books it under its own key, so that it counts against its budgets and a retry is answered with it. */
async function recoverRefund({ db, books, organizationId, now }: LedgerTx, lost: LostRefund): Promise<void> {
  const { id, agentId, fingerprint, money, amountMicros, charge, customer } = lost
  const agent = await db.agent.findFirst({ where: { id: agentId, organizationId } })
  if (!agent || (await db.payment.count({ where: { id } }))) return
  // Where a retry has taken the key since, this refund was made as well, and must count all the same.
  const isKeyTaken = await db.payment.count({
    where: { agentId, idempotencyKey: lost.idempotencyKey, keyReleased: false },
  })
  const idempotencyKey = isKeyTaken ? id : lost.idempotencyKey

  await books.settings.loadAgents([agentId])
  const { teamId, memberId } = books.settings.of(agentId)
  const amounts = { reserveMicros: amountMicros, judgeMicros: amountMicros }
  const facts = { charge, payees: customer ? [customer] : [], isNewPayment: true, defects: [] }
  const spend = { agentId, teamId, memberId, method: 'stripe.refund' as const, money, ...amounts, ...facts }
  const payment: Payment = {
    ...newPayment(books, spend, { id, idempotencyKey, fingerprint, resource: charge, inDoubt: true }),
    status: 'submitted',
    createdAt: lost.createdAt < now ? lost.createdAt : now,
  }
  const atStripe = { paymentIntent: lost.paymentIntent, stripeId: lost.stripeId, stripeStatus: lost.status }
  const refund = { id, organizationId, ...atStripe, reason: null, attempts: 1, problem: null, lookAt: null }
  books.rows(REFUNDS).add(refund)
  await loadToAdjust(books, [payment])
  reserve(books, payment)
  auditPayment(books, 'payment.sent', STRIPE, payment, { cause: 'restored' })
  confirmRefund(books, { payment, refund }, STRIPE, lost.status === 'succeeded' ? 'settled' : 'pending_settlement')
}
