import { z } from 'zod'
import { newId } from '@/core/ids'
import { idSchema, nameSchema } from '@/core/schemas'
import type { Team } from '@/generated/prisma/client'
import type { Work } from '@/ledger/ledger'
import { withPrecount } from '@/ledger/limits/count-limit'
import { MAX_RULES_PER_SCOPE } from '@/policy/rules/rule'
import { ruleSchema } from '@/policy/rules/schema'
import { requireAgent, type Scope } from '../agents/agent'
import { adminProcedure, readerProcedure } from '../procedures/builders'
import { byIdSchema, idOutputSchema, newestFirst, pageOf, pageSchema, toPage } from '../procedures/page'
import type { Tenant } from '../procedures/tenant'
import { router } from '../procedures/trpc'
import { addTeamMember, removeTeamMember, setAgentTeam } from './assignments'
import { createTeam, deleteTeam, renameTeam, setTeamFrozen } from './change-team'
import { requireTeam } from './team'
import {
  readTeamDetail,
  readTeamView,
  readTeamViewer,
  teamDetailViewSchema,
  type TeamView,
  teamViewSchema,
} from './view'

/** Limits a new team's agents, and its members: they are added one at a time while payments wait for the lock. */
const MAX_INITIAL_ASSIGNMENTS = 100

const teamAgentSchema = byIdSchema.extend({ agentId: idSchema })
const teamMemberSchema = byIdSchema.extend({ memberId: idSchema })

/** Changes a team under the lock, and reads its figures once the lock is free again. */
async function changeTeam(ctx: Tenant & Scope, work: Work<Team>): Promise<TeamView> {
  return readTeamView(ctx, await ctx.ledger.change(work))
}

export const teamsRouter = router({
  list: readerProcedure
    .input(pageSchema.prefault({}))
    .output(pageOf(teamViewSchema))
    .query(async ({ ctx, input }) => {
      const where = { organizationId: ctx.organizationId, id: { in: ctx.visibleTeamIds }, deletedAt: null }
      const { items, nextCursor } = toPage(await ctx.db.team.findMany(newestFirst(input, where)), input)
      return { items: items.map(await readTeamViewer(ctx, items, await ctx.ledger.now())), nextCursor }
    }),

  get: readerProcedure
    .input(byIdSchema)
    .output(teamDetailViewSchema)
    .query(({ ctx, input }) => readTeamDetail(ctx, input.id)),

  create: adminProcedure
    .input(
      z.strictObject({
        name: nameSchema,
        rules: z.array(ruleSchema).max(MAX_RULES_PER_SCOPE).default([]),
        agentIds: z.array(idSchema).max(MAX_INITIAL_ASSIGNMENTS).optional(),
        memberIds: z.array(idSchema).max(MAX_INITIAL_ASSIGNMENTS).optional(),
      }),
    )
    .output(teamViewSchema)
    .mutation(async ({ ctx, input }) => {
      const id = newId('team')
      const rules = input.rules.map((rule) => ({ ...rule, scope: 'team' as const, scopeId: id }))
      const team = await withPrecount(ctx.services, ctx.organizationId, rules, (precount) =>
        ctx.ledger.change((tx) => createTeam(tx, ctx.actor, { ...input, id }, precount)),
      )
      return readTeamView(ctx, team)
    }),

  rename: adminProcedure
    .input(byIdSchema.extend({ name: nameSchema }))
    .output(teamViewSchema)
    .mutation(({ ctx, input }) => changeTeam(ctx, (tx) => renameTeam(tx, ctx.actor, input))),

  delete: adminProcedure
    .input(byIdSchema)
    .output(idOutputSchema)
    .mutation(({ ctx, input }) => ctx.ledger.change((tx) => deleteTeam(tx, ctx.actor, input))),

  freeze: adminProcedure
    .input(byIdSchema)
    .output(teamViewSchema)
    .mutation(({ ctx, input }) => changeTeam(ctx, (tx) => setTeamFrozen(tx, ctx.actor, { ...input, frozen: true }))),

  unfreeze: adminProcedure
    .input(byIdSchema)
    .output(teamViewSchema)
    .mutation(({ ctx, input }) => changeTeam(ctx, (tx) => setTeamFrozen(tx, ctx.actor, { ...input, frozen: false }))),

  assignAgent: adminProcedure
    .input(teamAgentSchema)
    .output(teamViewSchema)
    .mutation(({ ctx, input: { id, agentId } }) =>
      changeTeam(ctx, async (tx) => {
        await setAgentTeam(tx, ctx.actor, { agentId, teamId: id })
        return requireTeam(tx, id)
      }),
    ),

  removeAgent: adminProcedure
    .input(teamAgentSchema)
    .output(teamViewSchema)
    .mutation(({ ctx, input: { id, agentId } }) =>
      changeTeam(ctx, async (tx) => {
        // An agent that has since moved to another team stays there, under that team's limits.
        if ((await requireAgent(tx, agentId)).teamId === id)
          await setAgentTeam(tx, ctx.actor, { agentId, teamId: null })
        return requireTeam(tx, id)
      }),
    ),

  addMember: adminProcedure
    .input(teamMemberSchema)
    .output(teamViewSchema)
    .mutation(({ ctx, input }) => changeTeam(ctx, (tx) => addTeamMember(tx, ctx.actor, input))),

  removeMember: adminProcedure
    .input(teamMemberSchema)
    .output(teamViewSchema)
    .mutation(({ ctx, input }) => changeTeam(ctx, (tx) => removeTeamMember(tx, ctx.actor, input))),
})
