import type { Scope } from './agent'

export type AgentNames = (agentId: string) => string

/** The names of the agents in a page of rows, in one query. */
export async function readNamesIn(
  { db, organizationId }: Scope,
  rows: { agentId?: string | null }[],
): Promise<AgentNames> {
  const ids = [...new Set(rows.map(({ agentId }) => agentId))].filter((id) => typeof id === 'string')
  if (ids.length === 0) return (agentId) => agentId
  const agents = await db.agent.findMany({
    where: { organizationId, id: { in: ids } },
    select: { id: true, name: true },
  })
  const names = new Map(agents.map(({ id, name }) => [id, name]))
  return (agentId) => names.get(agentId) ?? agentId
}
