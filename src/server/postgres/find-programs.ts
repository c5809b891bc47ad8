import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { fault } from '@/core/errors'
import { OLDEST_POSTGRES_MAJOR } from '@/platform/migrate'
import { userFolder } from '../user-folder'
import { type Account, isRoot, processOptions } from './account'

/** Where we install Postgres. Root's home will not do, since the account that runs it could not read there. */
export function installationsFolder(): string {
  return isRoot() ? '/opt/budgetbrake-programs' : userFolder('budgetbrake-programs')
}

/** A folder with a `postgres` and an `initdb` that the account can run: of that major version, or any that will do. */
export function findPrograms(account: Account, major?: number): string | undefined {
  return candidateFolders().find((folder) => {
    const found = majorVersionIn(folder, account)
    return major === undefined ? found >= OLDEST_POSTGRES_MAJOR : found === major
  })
}

/** The `pg_dump` or `psql` nearest to a server's major version. An older one cannot read all that the server has. */
export function findClientProgram(name: 'pg_dump' | 'psql', serverMajor: number): string {
  const found = candidateFolders()
    .map((folder) => join(folder, name))
    .filter((program) => existsSync(program))
    .map((program) => ({ program, major: majorVersionOf(program, {}) }))
    .filter(({ major }) => major >= serverMajor)
    .sort((a, b) => a.major - b.major)
  if (found[0]) return found[0].program
  const message = `This needs ${name} ${serverMajor} or later. Install Postgres's client programs, such as Debian's postgresql-client-${serverMajor}.`
  throw fault('unavailable', 'no_postgres_client', message)
}

function candidateFolders(): string[] {
  return [
    ...(process.env.PATH ?? '').split(delimiter),
    ...programFoldersUnder('/usr/lib/postgresql', /^\d+$/),
    ...programFoldersUnder('/usr', /^pgsql-/),
    ...programFoldersUnder('/opt/homebrew/opt', /^postgresql/),
    ...programFoldersUnder('/usr/local/opt', /^postgresql/),
    ...programFoldersUnder(installationsFolder(), /^postgresql-/),
  ]
}

function programFoldersUnder(parent: string, pattern: RegExp): string[] {
  const names = existsSync(parent) ? readdirSync(parent).filter((name) => pattern.test(name)) : []
  const newestFirst = names.sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
  return newestFirst.map((name) => join(parent, name, 'bin'))
}

/** Zero where there is no Postgres that runs. */
function majorVersionIn(folder: string, account: Account): number {
  return existsSync(join(folder, 'initdb')) ? majorVersionOf(join(folder, 'postgres'), account) : 0
}

function majorVersionOf(program: string, account: Account): number {
  const run = spawnSync(program, ['--version'], { ...processOptions(account), encoding: 'utf8' })
  return run.status === 0 ? Number(/\(PostgreSQL\) (\d+)/.exec(run.stdout)?.[1] ?? 0) : 0
}
