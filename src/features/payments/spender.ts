import type { Reader } from '../agents/agent'
import { readMemberNames } from '../members/names'
import { readVisibleTeams } from '../teams/visible-teams'

interface Named {
  id: string
  name: string
}

/** The team and the person that an agent had when it asked to pay. */
export interface Spender {
  /** Null also where the reader may not see the team. */
  team: Named | null
  member: Named | null
}

interface SpenderIds {
  teamId?: string | null
  memberId?: string | null
}

export type SpenderOf = (ids: SpenderIds) => Spender

export async function readSpenders(reader: Reader, rows: SpenderIds[]): Promise<SpenderOf> {
  const teamIds = rows.map(({ teamId }) => teamId)
  const memberIds = rows.map(({ memberId }) => memberId)
  const [teams, names] = await Promise.all([readVisibleTeams(reader, teamIds), readMemberNames(reader, memberIds)])
  return ({ teamId, memberId }) => {
    const team = teamId ? teams.get(teamId) : undefined
    return {
      team: team ? { id: team.id, name: team.name } : null,
      member: memberId ? { id: memberId, name: names.get(memberId) ?? memberId } : null,
    }
  }
}
