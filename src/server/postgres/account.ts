import { type ChildProcess, execFileSync, spawn, spawnSync } from 'node:child_process'
import { closeSync, openSync, statSync } from 'node:fs'
import { fault } from '@/core/errors'

/** The system account that runs Postgres's programs. An empty object means the current user. */
export interface Account {
  uid?: number
  gid?: number
}

export function isRoot(): boolean {
  return process.getuid?.() === 0
}

/** Postgres refuses to run as root, so root borrows an unprivileged account. */
export function postgresAccount(): Account {
  if (!isRoot()) return {}
  for (const name of ['postgres', 'nobody']) {
    const [user, group] = ['-u', '-g'].map((flag) => spawnSync('id', [flag, name], { encoding: 'utf8' }))
    if (user?.status === 0 && group?.status === 0) return { uid: Number(user.stdout), gid: Number(group.stdout) }
  }
  const message = 'Postgres cannot run as root, and there is no "postgres" or "nobody" user. Run as another user.'
  throw fault('unavailable', 'no_postgres_account', message)
}

export function changeOwner(account: Account, folder: string): void {
  if (account.uid === undefined || statSync(folder).uid === account.uid) return
  execFileSync('chown', ['-R', `${account.uid}:${account.gid}`, folder])
}

/** Postgres's programs get none of our environment: it holds secrets, and maybe the PG* settings of another server. */
export function processOptions(account: Account): Account & { cwd: string; env: NodeJS.ProcessEnv } {
  return { ...account, cwd: '/', env: { PATH: process.env.PATH, LC_ALL: 'C', NODE_ENV: 'production' } }
}

interface Invocation {
  program: string
  folder: string
  /** Builds the arguments, given the path by which the program can reach the folder. */
  argumentsFor: (folder: string) => string[]
  logFile: string
}

/** Runs a program on a folder, in a process group of its own, so that Ctrl-C leaves the order of stopping to us. */
export function spawnOnFolder(account: Account, { program, folder, argumentsFor, logFile }: Invocation): ChildProcess {
  const log = openSync(logFile, 'a', 0o600)
  const opened = openSync(folder, 'r')
  // An unprivileged account cannot traverse a private parent such as /root, so pass it the open folder instead.
  const path = account.uid !== undefined && process.platform === 'linux' ? '/proc/self/fd/3' : folder
  try {
    const options = { ...processOptions(account), detached: true }
    return spawn(program, argumentsFor(path), { ...options, stdio: ['ignore', log, log, opened] })
  } finally {
    closeSync(log)
    closeSync(opened)
  }
}
