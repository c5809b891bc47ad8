import { isDeepStrictEqual } from 'node:util'
import type Stripe from 'stripe'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import type { Prisma } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import type { Settings } from '@/platform/settings'
import { stripeClient } from '@/rails/stripe/client'
import {
  moneyOfKey,
  readStripeConnection,
  sealSecrets,
  type StripeConnection,
  type StripeSecrets,
  unsealConnection,
} from '@/rails/stripe/connection'
import { isMissingAtStripe, stripeStatusOf, toStripeFault } from '@/rails/stripe/errors'
import type { Scope } from '../agents/agent'
import { unlinkAllCards } from '../cards/links'
import { type ConnectionView, describeConnection, toConnectionView } from './view'

/** Open card holds and refunds: only Stripe can settle them or release their budget. */
function openAtStripe(organizationId: string): Prisma.PaymentWhereInput {
  return { organizationId, closedAt: null, method: { startsWith: 'stripe.' } }
}

export function countOpenPayments({ db, organizationId }: Scope): Promise<number> {
  return db.payment.count({ where: openAtStripe(organizationId) })
}

/**
 * Without the account, open payments stay reserved until their budget windows end, so an owner must allow that
 * explicitly. Returns how many are open.
 */
async function leaveOpenPayments(scope: Scope, isAllowed: boolean | undefined): Promise<number> {
  const count = await countOpenPayments(scope)
  if (count === 0 || isAllowed) return count
  const message =
    `Card holds or refunds are still open in this Stripe account (${count}). Without it, nothing can settle them or ` +
    'give their budget back. Wait until they have ended, or pass leaveOpenPayments to keep them reserved.'
  throw fault('conflict', 'stripe_payments_open', message)
}

/** Fetches a card or a charge that we know belongs to the connected account, if there is one. */
async function readKnownObject({ db }: Services, stripe: Stripe, connection: StripeConnection): Promise<unknown> {
  const { organizationId, connectedAt } = connection
  const card = await db.card.findFirst({ where: { organizationId } })
  if (card) return stripe.issuing.cards.retrieve(card.stripeId)
  const open = await db.payment.findFirst({
    where: { ...openAtStripe(organizationId), createdAt: { gte: connectedAt } },
  })
  if (open?.facts.charge) return stripe.charges.retrieve(open.facts.charge)
  const record = open && (await db.cardRecord.findUnique({ where: { paymentId: open.id } }))
  return record && stripe.issuing.cards.retrieve(record.cardId)
}

/**
 * Throws if Stripe does not accept the key. A restricted key may not read its account's id, so this tells whether the
 * account has changed by asking for an object of the old one.
 */
export async function tryKey(
  services: Services,
  organizationId: string,
  apiKey: string,
): Promise<{ isAnotherAccount: boolean }> {
  const stripe = await stripeClient(services.settings, { apiKey })
  await stripe.refunds.list({ limit: 1 }).catch((error: unknown) => {
    // A 403 means that the key is valid but may not read refunds, which is enough for cards.
    if (stripeStatusOf(error) !== 403) throw toStripeFault(error)
  })
  const connection = await readStripeConnection(services, organizationId)
  if (!connection || connection.apiKey === apiKey) return { isAnotherAccount: false }
  if (connection.money !== moneyOfKey(apiKey)) return { isAnotherAccount: true }
  try {
    await readKnownObject(services, stripe, connection)
    return { isAnotherAccount: false }
  } catch (error) {
    if (isMissingAtStripe(error)) return { isAnotherAccount: true }
    throw toStripeFault(error)
  }
}

export interface ConnectionChange extends Partial<StripeSecrets> {
  /** Whether the new key is for another Stripe account than the old one. Test and live mode count as two. */
  isAnotherAccount?: boolean
  leaveOpenPayments?: boolean
}

const NO_EVENTS = { lastRealTimeEventAt: null, lastOrdinaryEventAt: null, lastRefusal: null, lastRefusalAt: null }

/** Connects the organization to Stripe, or changes the given parts of its connection. */
export async function connectStripe(
  tx: LedgerTx,
  settings: Settings,
  actor: Actor,
  change: ConnectionChange,
): Promise<ConnectionView> {
  const { db, organizationId, now: connectedAt } = tx
  const where = { organizationId }
  const stored = await db.stripeConnection.findUnique({ where })
  const before = stored && unsealConnection(settings, stored)
  const apiKey = change.apiKey ?? before?.apiKey
  if (!apiKey) throw fault('invalid', 'invalid_request', 'apiKey: a new connection needs one')
  const money = moneyOfKey(apiKey)
  const isSameAccount = before?.money === money && !change.isAnotherAccount
  // A new account does not inherit the secrets, or the old one's events, perhaps test ones, would still be booked.
  const webhookSecrets = change.webhookSecrets ?? (isSameAccount ? before.webhookSecrets : [])
  const fields = { money, encryptedSecrets: sealSecrets(settings, organizationId, { apiKey, webhookSecrets }) }
  const described = describeConnection({ apiKey, webhookSecrets, money })

  if (!before) {
    tx.audit({ type: 'stripe.connected', actor, data: described })
    return toConnectionView(settings, await db.stripeConnection.create({ data: { ...where, ...fields, connectedAt } }))
  }

  const keyChanged = apiKey !== before.apiKey
  const secretsChanged = !isDeepStrictEqual(webhookSecrets, before.webhookSecrets)
  const left = isSameAccount ? {} : await leaveAccount(tx, actor, change.leaveOpenPayments)
  if (keyChanged || secretsChanged)
    tx.audit({ type: 'stripe.updated', actor, data: { ...described, keyChanged, secretsChanged, ...left } })
  // The times of the last events say nothing about new secrets, so they are cleared.
  const data = { ...fields, ...(secretsChanged && NO_EVENTS), ...(!isSameAccount && { connectedAt }) }
  return toConnectionView(settings, await db.stripeConnection.update({ where, data }))
}

/** Unlinks the connected account's cards and gives up its open payments. Returns how many there were of each. */
export async function leaveAccount(
  tx: LedgerTx,
  actor: Actor,
  mayLeaveOpenPayments: boolean | undefined,
): Promise<{ leftOpenPayments: number; unlinkedCards: number }> {
  const leftOpenPayments = await leaveOpenPayments(tx, mayLeaveOpenPayments)
  return { leftOpenPayments, unlinkedCards: await unlinkAllCards(tx, actor) }
}
