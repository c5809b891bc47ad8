import { notFound } from '@/core/errors'
import { type AgentView, statusOf } from '../agents/view'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { seesTeam } from '../procedures/tenant'
import { requireTeam } from './team'
import { readTeamView, type TeamView } from './view'

export interface TeamDetailView extends TeamView {
  agents: Pick<AgentView, 'id' | 'name' | 'status'>[]
  members: { id: string; name: string }[]
}

export const get = readerProcedure.input(byIdSchema).query(async ({ ctx, input }): Promise<TeamDetailView> => {
  const { db, organizationId } = ctx
  const teamId = input.id
  if (!seesTeam(ctx, teamId)) throw notFound('team')
  const [view, agents, members] = await Promise.all([
    readTeamView(ctx, await requireTeam(ctx, teamId)),
    db.agent.findMany({
      where: { organizationId, teamId, archivedAt: null },
      omit: { policy: true },
      orderBy: { name: 'asc' },
    }),
    db.member.findMany({
      where: { organizationId, teams: { some: { teamId } } },
      include: { user: true },
      orderBy: { user: { name: 'asc' } },
    }),
  ])
  return {
    ...view,
    agents: agents.map((agent) => ({ id: agent.id, name: agent.name, status: statusOf(agent) })),
    members: members.map(({ id, user }) => ({ id, name: user.name })),
  }
})
