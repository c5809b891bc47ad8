import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { delimiter, join } from 'node:path'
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
  if (!existsSync(join(folder, 'initdb'))) return 0
  const run = spawnSync(join(folder, 'postgres'), ['--version'], { ...processOptions(account), encoding: 'utf8' })
  return run.status === 0 ? Number(/\(PostgreSQL\) (\d+)/.exec(run.stdout)?.[1] ?? 0) : 0
}
