import { randomBytes } from 'node:crypto'
import { inject } from 'vitest'
import { runSql, withDatabase } from './sql'

declare module 'vitest' {
  interface ProvidedContext {
    postgresUrl: string
  }
}

export interface TestDatabase {
  url: string
  drop: () => Promise<void>
}

/** A migrated database of the test's own. */
export function createTestDatabase(): Promise<TestDatabase> {
  return cloneDatabase('migrated')
}

export function createEmptyDatabase(): Promise<TestDatabase> {
  return cloneDatabase('template0')
}

async function cloneDatabase(template: string): Promise<TestDatabase> {
  const server = inject('postgresUrl')
  const name = `test_${randomBytes(8).toString('hex')}`
  await runSql(server, `CREATE DATABASE ${name} TEMPLATE ${template}`)
  const drop = async (): Promise<void> => {
    await runSql(server, `DROP DATABASE IF EXISTS ${name} WITH (FORCE)`)
  }
  return { url: withDatabase(server, name), drop }
}
