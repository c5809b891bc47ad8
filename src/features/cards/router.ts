import { z } from 'zod'
import { fault } from '@/core/errors'
import { idSchema } from '@/core/schemas'
import { requireStripeConnection } from '@/rails/stripe/connection'
import { requireAgent } from '../agents/agent'
import { adminProcedure } from '../procedures/builders'
import { router } from '../procedures/trpc'
import { cardIdSchema } from './card-id'
import { linkCard } from './link-card'
import { list, offered } from './list-cards'
import { readUsdCard } from './read-usd-card'
import { unlinkCard } from './unlink-card'
import { toCardView } from './view'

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
