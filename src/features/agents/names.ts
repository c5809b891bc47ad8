import type { Queries } from '@/platform/database'
import type { Scope } from './agent'

export type AgentNames = (agentId: string) => string

/** The names for a page of rows, in one query. */
export async function readAgentNames(
  db: Queries,
  organizationId: string,
  agentIds: (string | null)[],
): Promise<AgentNames> {
  const ids = [...new Set(agentIds)].filter((id) => id !== null)
  const agents = await db.agent.findMany({
    where: { organizationId, id: { in: ids } },
    select: { id: true, name: true },
  })
  const names = new Map(agents.map(({ id, name }) => [id, name]))
  return (agentId) => names.get(agentId) ?? agentId
}

export function readNamesIn({ db, organizationId }: Scope, rows: { agentId: string | null }[]): Promise<AgentNames> {
  return readAgentNames(
    db,
    organizationId,
    rows.map(({ agentId }) => agentId),
  )
}
