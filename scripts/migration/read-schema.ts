import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

export const SCHEMA = 'prisma/schema'

/** The schema's files as one text. */
export function readSchema(): string {
  return readdirSync(SCHEMA)
    .sort()
    .map((name) => readFileSync(join(SCHEMA, name), 'utf8'))
    .join('\n')
}
