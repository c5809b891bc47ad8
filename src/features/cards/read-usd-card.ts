import type Stripe from 'stripe'
import { fault } from '@/core/errors'
import type { Settings } from '@/platform/settings'
import { stripeClient } from '@/rails/stripe/client'
import type { StripeConnection } from '@/rails/stripe/connection'
import { isMissingAtStripe, toStripeFault } from '@/rails/stripe/errors'

export async function readUsdCard(
  settings: Settings,
  connection: StripeConnection,
  id: string,
): Promise<Stripe.Issuing.Card> {
  const stripe = await stripeClient(settings, connection)
  const card = await stripe.issuing.cards.retrieve(id).catch((error: unknown) => {
    if (!isMissingAtStripe(error)) throw toStripeFault(error)
    const mode = connection.money === 'test' ? 'test' : 'live'
    throw fault('invalid', 'card_unknown', `The connected Stripe account has no card ${id} in ${mode} mode.`)
  })
  if (card.currency === 'usd') return card
  const message = `This card is in ${card.currency.toUpperCase()}. Budgets are in USD, so only a USD card can be linked.`
  throw fault('invalid', 'currency_not_supported', message)
}
