import type { Team } from '@/generated/prisma/client'
import type { Reader } from '../agents/agent'
import { seesTeam } from '../procedures/tenant'

/** Those of these teams that the reader may see, deleted ones included. */
export async function readVisibleTeams(
  reader: Reader,
  teamIds: (string | null | undefined)[],
): Promise<Map<string, Team>> {
  const ids = [...new Set(teamIds)].filter((id) => typeof id === 'string').filter((id) => seesTeam(reader, id))
  if (ids.length === 0) return new Map()
  const teams = await reader.db.team.findMany({ where: { organizationId: reader.organizationId, id: { in: ids } } })
  return new Map(teams.map((team) => [team.id, team]))
}
