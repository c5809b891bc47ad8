import type { Locked } from './lock'
import { LOOKUPS } from './lookups'
import type { Need } from './needs'
import type { Sql } from './sql'

const KINDS = Object.keys(LOOKUPS) as Need['kind'][]

/** Reads all that is needed in one statement, which opens no table that it does not need. Each need gets its JSON. */
export async function readNeeds(sql: Sql, { organizationId, now }: Locked, needs: Need[]): Promise<[Need, unknown][]> {
  const groups = KINDS.map((kind) => ({ ...LOOKUPS[kind], needs: needs.filter((need) => need.kind === kind) }))
  const asked = groups.filter((group) => group.needs.length > 0)
  // Answers come back in the order in which they were asked.
  const lists = asked.map(
    ({ fields, select }, index) =>
      `ARRAY(SELECT ${select} FROM json_to_recordset($${index + 3}::json) AS r(${fields}))`,
  )
  const statement = {
    name: `read-${groups.map((group) => Number(group.needs.length > 0)).join('')}`,
    text: `SELECT json_build_array(${lists.join(', ')})::text AS result FROM (SELECT $2::text::timestamptz AS at OFFSET 0) now`,
  }
  const answers = await sql<unknown[][]>(statement, [
    organizationId,
    now.toISOString(),
    ...asked.map((group) => JSON.stringify(group.needs)),
  ])
  if (!answers) throw new Error('The books gave no answer')
  return asked.flatMap((group, index) =>
    group.needs.map((need, place): [Need, unknown] => [need, answers[index]?.[place]]),
  )
}
