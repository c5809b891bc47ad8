import type { Scope } from '../agents/agent'

/** People's names by member id. The name of a person who has left comes from the audit. */
export async function readMemberNames(
  { db, organizationId }: Scope,
  memberIds: (string | null | undefined)[],
): Promise<Map<string, string>> {
  const ids = [...new Set(memberIds)].filter((id) => typeof id === 'string')
  if (ids.length === 0) return new Map()
  const rows = await db.$queryRaw<{ id: string; name: string }[]>`
    SELECT m.id, u.name FROM members m JOIN users u ON u.id = m.user_id
    WHERE m.organization_id = ${organizationId} AND m.id = ANY(${ids}::text[])
    UNION ALL
    SELECT subject_id, data->>'name' FROM audit_events
    WHERE organization_id = ${organizationId} AND type = 'member.removed' AND subject_id = ANY(${ids}::text[])`
  return new Map(rows.map(({ id, name }) => [id, name]))
}
