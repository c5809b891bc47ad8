import { may, type Role } from '@/core/roles'
import type { Queries } from '@/platform/database'

export interface Sight {
  /** The teams that a viewer or a member is in. Undefined for those who see them all. */
  visibleTeamIds: string[] | undefined
}

export async function readSight(db: Queries, { id, role }: { id: string; role: Role }): Promise<Sight> {
  if (may(role, 'readAll')) return { visibleTeamIds: undefined }
  const teams = await db.teamMember.findMany({ where: { memberId: id } })
  return { visibleTeamIds: teams.map(({ teamId }) => teamId) }
}

export function seesTeam({ visibleTeamIds }: Sight, teamId: string): boolean {
  return visibleTeamIds?.includes(teamId) ?? true
}
