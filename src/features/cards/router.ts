import { z } from 'zod'
import { fault } from '@/core/errors'
import { idSchema } from '@/core/schemas'
import type { Card } from '@/generated/prisma/client'
import { stripeClient } from '@/rails/stripe/client'
import { requireStripeConnection } from '@/rails/stripe/connection'
import { toStripeFault } from '@/rails/stripe/errors'
import { requireAgent } from '../agents/agent'
import { adminProcedure, readerProcedure } from '../procedures/builders'
import { limitSchema, type Page, toPageBy } from '../procedures/page'
import { router } from '../procedures/trpc'
import { cardIdSchema, linkCard, readUsdCard, unlinkCard } from './links'

export interface CardView {
  /** Stripe's. */
  id: string
  last4: string | null
  agentId: string
  agentName: string
  createdAt: string
}

function toCardView({ stripeId: id, last4, agentId, createdAt }: Card, agent: { name: string }): CardView {
  return { id, last4, agentId, agentName: agent.name, createdAt: createdAt.toISOString() }
}

const STRIPE_PAGE_SIZE = 100

const cardPageSchema = z.strictObject({ limit: limitSchema, cursor: cardIdSchema.nullish() })

/** The linked cards, in the order of their ids. */
const list = readerProcedure
  .input(cardPageSchema.extend({ agentId: idSchema.optional() }).prefault({}))
  .query(async ({ ctx: { db, organizationId }, input }): Promise<Page<CardView>> => {
    const cards = await db.card.findMany({
      where: { organizationId, agentId: input.agentId, stripeId: { gt: input.cursor ?? undefined } },
      include: { agent: { select: { name: true } } },
      orderBy: { stripeId: 'asc' },
      take: input.limit + 1,
    })
    const views = cards.map((card) => toCardView(card, card.agent))
    return toPageBy(views, input, ({ id }) => id)
  })

export interface OfferedCard {
  id: string
  last4: string
  /** The cardholder's. */
  name: string
  currency: string
  status: string
  /** The agent that it is linked to. */
  agentId: string | null
}

/** The cards of the Stripe account, newest first. */
const offered = adminProcedure
  .input(cardPageSchema.prefault({}))
  .query(async ({ ctx: { db, organizationId, services }, input }): Promise<Page<OfferedCard>> => {
    const stripe = await stripeClient(services.settings, await requireStripeConnection(services, organizationId))
    const { data, has_more } = await stripe.issuing.cards
      .list({ limit: Math.min(input.limit, STRIPE_PAGE_SIZE), starting_after: input.cursor ?? undefined })
      .catch((error: unknown) => Promise.reject(toStripeFault(error)))
    const linked = await db.card.findMany({ where: { organizationId, stripeId: { in: data.map(({ id }) => id) } } })
    const items = data.map(({ id, last4, cardholder, currency, status }) => {
      const agentId = linked.find(({ stripeId }) => stripeId === id)?.agentId ?? null
      return { id, last4, name: cardholder.name, currency, status, agentId }
    })
    return { items, nextCursor: has_more ? (items.at(-1)?.id ?? null) : null }
  })

const byCardIdSchema = z.strictObject({ cardId: cardIdSchema })

const link = adminProcedure.input(byCardIdSchema.extend({ agentId: idSchema })).mutation(async ({ ctx, input }) => {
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

const unlink = adminProcedure.input(byCardIdSchema).mutation(async ({ ctx, input }): Promise<{ unlinked: true }> => {
  await ctx.ledger.change((tx) => unlinkCard(tx, ctx.actor, input))
  return { unlinked: true }
})

export const cardsRouter = router({ list, offered, link, unlink })
