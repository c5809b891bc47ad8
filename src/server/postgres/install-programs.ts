import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { fault } from '@/core/errors'
import { OLDEST_POSTGRES_MAJOR } from '@/platform/migrate'
import { type Account, isRoot } from './account'
import { findPrograms, installationsFolder } from './find-programs'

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
