import type { Queries } from '@/platform/database'

/** Of agents, teams and people, by id. */
export type Names = Record<string, string>

/** Also of those that were archived, deleted or removed. */
export async function readNames(db: Queries, organizationId: string): Promise<Names> {
  const rows = await db.$queryRaw<{ id: string; name: string }[]>`
    SELECT id, name FROM agents WHERE organization_id = ${organizationId}
    UNION ALL
    SELECT id, name FROM teams WHERE organization_id = ${organizationId}
    UNION ALL
    SELECT m.id, u.name FROM members m JOIN users u ON u.id = m.user_id WHERE m.organization_id = ${organizationId}
    UNION ALL
    SELECT subject_id, data->>'name' FROM audit_events
    WHERE organization_id = ${organizationId} AND type = 'member.removed'`
  return Object.fromEntries(rows.map(({ id, name }) => [id, name]))
}

export function nameOf(names: Names, id: string | null): string | null {
  return id && (names[id] ?? id)
}
