import { z } from 'zod'
import { notFound } from '@/core/errors'
import { idSchema } from '@/core/schemas'
import { requireAgent } from '../agents/agent'
import { readerProcedure } from '../procedures/builders'
import { seesTeam } from '../procedures/tenant'
import { router } from '../procedures/trpc'
import { requireTeam } from '../teams/team'
import { readExposure } from './read-exposure'

/** With neither, the whole organization's. */
const inputSchema = z.strictObject({ agentId: idSchema.optional(), teamId: idSchema.optional() }).prefault({})

export const exposureRouter = router({
  get: readerProcedure.input(inputSchema).query(async ({ ctx, input }) => {
    if (input.agentId) await requireAgent(ctx, input.agentId)
    if (input.teamId && !seesTeam(ctx, (await requireTeam(ctx, input.teamId)).id)) throw notFound('team')
    return readExposure(ctx, input, await ctx.ledger.now())
  }),
})
