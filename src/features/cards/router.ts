import type Stripe from 'stripe'
import { z } from 'zod'
import { fault } from '@/core/errors'
import { idSchema } from '@/core/schemas'
import type { Settings } from '@/platform/settings'
import { stripeClient } from '@/rails/stripe/client'
import { requireStripeConnection, type StripeConnection } from '@/rails/stripe/connection'
import { isMissingAtStripe, toStripeFault } from '@/rails/stripe/errors'
import { requireAgent } from '../agents/agent'
import { adminProcedure } from '../procedures/builders'
import { router } from '../procedures/trpc'
import { cardIdSchema } from './card-id'
import { linkCard } from './link-card'
import { list, offered } from './list-cards'
import { unlinkCard } from './unlink-card'
import { toCardView } from './view'

async function readUsdCard(settings: Settings, connection: StripeConnection, id: string): Promise<Stripe.Issuing.Card> {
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

const cardSchema = z.strictObject({ cardId: cardIdSchema })

const link = adminProcedure.input(cardSchema.extend({ agentId: idSchema })).mutation(async ({ ctx, input }) => {
  const { services, organizationId, actor } = ctx
  const agent = await requireAgent(ctx, input.agentId)
  const connection = await requireStripeConnection(services, organizationId)
  const { last4 } = await readUsdCard(services.settings, connection, input.cardId)
  return ctx.ledger.change(async (tx) => {
    if (!(await tx.db.stripeConnection.count({ where: { organizationId, connectedAt: connection.connectedAt } })))
      throw fault('conflict', 'stripe_not_connected', 'The Stripe connection has just been changed. Try again.')
    return toCardView(await linkCard(tx, actor, { ...input, last4 }), agent)
  })
})

const unlink = adminProcedure.input(cardSchema).mutation(async ({ ctx, input }): Promise<{ unlinked: true }> => {
  await ctx.ledger.change((tx) => unlinkCard(tx, ctx.actor, input))
  return { unlinked: true }
})

export const cardsRouter = router({ list, offered, link, unlink })
