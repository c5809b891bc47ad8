import type Stripe from 'stripe'
import type { z } from 'zod'
import { STRIPE } from '@/core/audit'
import { fault } from '@/core/errors'
import { formatUsd, type MoneyKind } from '@/core/money'
import { describeIssues } from '@/core/schemas'
import type { CardRefund } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import { stripeClient } from '../stripe/client'
import { requireStripeConnection } from '../stripe/connection'
import { stripeStatusOf, toStripeFault } from '../stripe/errors'
import { bookCardUpdate, bookCardUpdateAndFreeze, bookCardUpdateUnlessFreezing, type CardUpdate } from './book-update'
import { findOwner, firstLinkedAt, type Owner } from './links'
import { beginningOf, merchantNameOf, updateOfAuthorization, updateOfCapture } from './read-event'
import {
  type Authorization,
  authorizationSchema,
  type StripeEvent,
  type Transaction,
  transactionSchema,
} from './schemas'

function read<Schema extends z.ZodType>(schema: Schema, { object }: StripeEvent): z.output<Schema> {
  const parsed = schema.safeParse(object)
  if (parsed.success) return parsed.data
  throw fault('invalid', 'invalid_request', `The event's object cannot be read. ${describeIssues(parsed.error)}`)
}

/** Books an ordinary event, if it is about a card's money. */
export async function takeCardEvent(services: Services, organizationId: string, event: StripeEvent): Promise<void> {
  const stripe = async (): Promise<Stripe> =>
    stripeClient(services.settings, await requireStripeConnection(services, organizationId))
  const source = { services, organizationId, money: event.money, stripe }
  if (event.type.startsWith('issuing_authorization.')) await takeAuthorization(source, read(authorizationSchema, event))
  if (event.type.startsWith('issuing_transaction.')) await takeTransaction(source, read(transactionSchema, event))
}

/** Whose event it is, and the way to ask Stripe for more. */
export interface StripeSource {
  services: Services
  organizationId: string
  money: MoneyKind
  stripe: () => Promise<Stripe>
}

/** Statuses with which Stripe will never show this key an authorization, however often it is asked. */
const PERMANENT_ERROR_STATUSES = [401, 403, 404]

async function book(
  { services: { ledger }, organizationId }: StripeSource,
  owner: Owner,
  update: CardUpdate,
): Promise<void> {
  const caller = { type: 'stripe', organizationId, agentId: owner.agentId, sourceAddress: '' } as const
  if (!owner.freezesOnOutOfPolicy) return void (await ledger.submit(bookCardUpdate(caller, update)))
  const { isBooked } = await ledger.submit(bookCardUpdateUnlessFreezing(caller, update))
  if (!isBooked) await ledger.record(organizationId, (tx) => bookCardUpdateAndFreeze(tx, caller, update))
}

/** The card's agent. There is none for a non-USD card, which cannot be linked and has no USD amounts. */
async function ownerOf(
  source: StripeSource,
  movement: Authorization | Transaction,
  stripeId: string,
  began: Date,
): Promise<Owner | undefined> {
  if (movement.currency !== 'usd') return undefined
  return findOwner(source.services, source.organizationId, { stripeId, cardId: movement.card, began })
}

export async function takeAuthorization(source: StripeSource, authorization: Authorization): Promise<void> {
  const owner = await ownerOf(source, authorization, authorization.id, beginningOf(authorization))
  if (owner) await book(source, owner, updateOfAuthorization(authorization, { ...owner, money: source.money }))
  for (const transaction of authorization.transactions)
    if (transaction.type === 'refund') await takeRefund(source, transaction)
}

export async function takeTransaction(source: StripeSource, transaction: Transaction): Promise<void> {
  if (transaction.type === 'refund') return takeRefund(source, transaction)
  const owner = await ownerOf(source, transaction, transaction.authorization ?? transaction.id, transaction.created)
  const authorization = owner?.paymentId ? undefined : await readAuthorizationOf(source, transaction)
  if (authorization)
    return takeAuthorization(source, { ...authorization, transactions: [...authorization.transactions, transaction] })
  if (owner) await book(source, owner, updateOfCapture(transaction, { ...owner, money: source.money }))
}

/** A capture that outran its authorization's events does not say when that began, and so whose it is and in which day. */
async function readAuthorizationOf(source: StripeSource, capture: Transaction): Promise<Authorization | undefined> {
  if (!capture.authorization || !(await firstLinkedAt(source.services, source.organizationId, capture.card)))
    return undefined
  const stripe = await source.stripe()
  const found = await stripe.issuing.authorizations.retrieve(capture.authorization).catch((error: unknown) => {
    if (!PERMANENT_ERROR_STATUSES.includes(stripeStatusOf(error) ?? 0)) throw toStripeFault(error)
  })
  return found ? authorizationSchema.parse(found) : undefined
}

async function takeRefund(source: StripeSource, refund: Transaction): Promise<void> {
  const { services, organizationId, money } = source
  const { id: stripeId, card: cardId, authorization, amount: amountMicros, created: createdAt } = refund
  const owner = await ownerOf(source, refund, authorization ?? stripeId, createdAt)
  // Most are repeats, which need not take the lock.
  if (!owner || (await services.db.cardRefund.count({ where: { organizationId, stripeId } })) > 0) return
  const { agentId, paymentId } = owner
  const merchant = { merchantName: merchantNameOf(refund), payTo: refund.merchant_data.network_id }
  const about = { stripeId, cardId, agentId, paymentId, authorizationId: authorization ?? null, ...merchant }
  await services.ledger.record(organizationId, (tx) =>
    recordMerchantRefund(tx, { ...about, money, amountMicros, createdAt }),
  )
}

interface MerchantRefund extends Omit<CardRefund, 'organizationId' | 'teamId' | 'memberId' | 'paymentId' | 'payTo'> {
  paymentId?: string
  payTo?: string
}

/** Once for each transaction. No counter moves, or an agent could spend its budget twice by returning what it bought. */
export async function recordMerchantRefund(tx: LedgerTx, refund: MerchantRefund): Promise<void> {
  const { paymentId, merchantName, payTo } = refund
  const select = { teamId: true, memberId: true }
  const spender = paymentId
    ? await tx.db.payment.findUnique({ where: { id: paymentId }, select })
    : await tx.db.agent.findUnique({ where: { id: refund.agentId }, select })
  const row = { ...refund, ...spender, organizationId: tx.organizationId }
  const { count } = await tx.db.cardRefund.createMany({ data: row, skipDuplicates: true })
  if (count === 0) return
  const { agentId, cardId, stripeId: transactionId, money, amountMicros } = refund
  const isReversal = amountMicros < 0n
  const amountUsd = formatUsd(isReversal ? -amountMicros : amountMicros)
  const terms = { method: 'stripe.card', amountUsd, money, resource: merchantName, payTo }
  tx.audit({
    type: isReversal ? 'payment.merchant_refund_reversed' : 'payment.merchant_refunded',
    actor: STRIPE,
    agentId,
    subjectId: paymentId ?? cardId,
    data: { intentId: paymentId, ...terms, cardId, transactionId },
  })
}
