import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { fault } from '@/core/errors'
import { OLDEST_POSTGRES_MAJOR } from '@/platform/migrate'
import { userFolder } from '@/core/folders'
import { type Account, isRoot, processOptions } from './account'

/** Where we install Postgres. Root's home will not do, since the account that runs it could not read there. */
function installationsFolder(): string {
  return isRoot() ? '/opt/budgetbrake-programs' : userFolder('budgetbrake-programs')
}

/** Finds a folder with a `postgres` and `initdb` that the account can run: of `major`, or any supported version. */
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

/** Returns 0 if the folder has no Postgres that runs. */
function majorVersionIn(folder: string, account: Account): number {
  return existsSync(join(folder, 'initdb')) ? majorVersionOf(join(folder, 'postgres'), account) : 0
}

function majorVersionOf(program: string, account: Account): number {
  const run = spawnSync(program, ['--version'], { ...processOptions(account), encoding: 'utf8' })
  return run.status === 0 ? Number(/\(PostgreSQL\) (\d+)/.exec(run.stdout)?.[1] ?? 0) : 0
}

const PREFERRED_MAJOR = 17

type Command = [program: string, ...options: string[]]

/** Installs Postgres with the first package manager that can, and gives the folder of its programs. */
export function installPrograms(account: Account, major?: number): string {
  for (const commands of installers(major)) {
    if (!commands.every(([program]) => isAvailable(program))) continue
    console.error(`Postgres is not installed. Installing it with: ${commands.map((c) => c.join(' ')).join(' && ')}`)
    const installed = commands.every(run) ? findPrograms(account, major) : undefined
    if (installed) return installed
  }
  throw fault('unavailable', 'postgres_missing', adviceFor(major))
}

function installers(major: number | undefined): Command[][] {
  const version = major ?? PREFERRED_MAJOR
  const prefix = join(installationsFolder(), `postgresql-${version}`)
  const conda = [
    'create',
    '-y',
    '-q',
    '-p',
    prefix,
    '--override-channels',
    '-c',
    'conda-forge',
    `postgresql=${version}`,
  ]
  const apt: Command[] = [
    ['apt-get', 'update'],
    ['apt-get', 'install', '-y', '--no-install-recommends', debianPackage(major)],
  ]
  return [
    [['micromamba', ...conda]],
    [['conda', ...conda]],
    ...(isRoot() ? [apt] : []),
    [['brew', 'install', `postgresql@${version}`]],
  ]
}

function debianPackage(major: number | undefined): string {
  return major === undefined ? 'postgresql' : `postgresql-${major}`
}

function isAvailable(program: string): boolean {
  return spawnSync(program, ['--version'], { stdio: 'ignore' }).status === 0
}

function run([program, ...options]: Command): boolean {
  // Standard output is kept for what the command itself prints.
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' }
  return spawnSync(program, options, { stdio: ['ignore', 2, 2], env }).status === 0
}

function adviceFor(major: number | undefined): string {
  const command =
    process.platform === 'darwin'
      ? `brew install postgresql@${major ?? PREFERRED_MAJOR}`
      : `sudo apt-get install ${debianPackage(major)}`
  return major === undefined
    ? `Postgres ${OLDEST_POSTGRES_MAJOR} or later is needed. Install it (${command}), or set DATABASE_URL.`
    : `This data folder was made by Postgres ${major}, and only that version can open it. Install it (${command}).`
}
