import type Stripe from 'stripe'
import type { Services } from '@/ledger/services'
import { stripeClient } from '@/rails/stripe/client'
import { moneyOfKey, readStripeConnection, type StripeConnection } from '@/rails/stripe/connection'
import { isMissingAtStripe, stripeStatusOf, toStripeFault } from '@/rails/stripe/errors'
import { openAtStripe } from './open-payments'

/** Reads something that we know of the connected account, if anything depends on that account. */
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

/** Refuses a key that Stripe does not accept. A restricted key may not read its account's id, so we see what it finds. */
export async function tryKey(
  services: Services,
  organizationId: string,
  apiKey: string,
): Promise<{ isAnotherAccount: boolean }> {
  const stripe = await stripeClient(services.settings, { apiKey })
  await stripe.refunds.list({ limit: 1 }).catch((error: unknown) => {
    // A key for cards alone is a good key.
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
