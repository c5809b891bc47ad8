import { fault, notFound } from '@/core/errors'
import type { Team } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'

export const MAX_TEAMS = 50

export async function requireTeam({ db, organizationId }: Scope, id: string): Promise<Team> {
  const team = await db.team.findFirst({ where: { id, organizationId, deletedAt: null } })
  if (!team) throw notFound('team')
  return team
}

export async function requireFreeTeamName({ db, organizationId }: Scope, name: string): Promise<void> {
  if (await db.team.count({ where: { organizationId, name, deletedAt: null } }))
    throw fault('conflict', 'name_taken', `There is already a team named "${name}".`)
}
