import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { errorCode, fault } from '@/core/errors'
import { newToken } from '@/platform/secrets'
import { type Account, changeOwner, postgresAccount, spawnOnFolder } from './account'
import { findPrograms, installPrograms } from './programs'

const USER = 'budgetbrake'
const PASSWORD_FILE = 'budgetbrake-password'

/** The files of a private Postgres. */
export interface Cluster {
  folder: string
  logFile: string
  password: string
  /** Distinguishes this folder's server from the server of a folder that it was copied from. */
  name: string
}

export function hasCluster(dataFolder: string): boolean {
  return existsSync(join(dataFolder, 'postgres', 'PG_VERSION'))
}

export async function openCluster(dataFolder: string): Promise<Cluster> {
  const folder = resolve(dataFolder, 'postgres')
  const logFile = resolve(dataFolder, 'postgres.log')
  mkdirSync(dataFolder, { recursive: true, mode: 0o700 })
  if (!hasCluster(dataFolder)) await createCluster(folder, logFile)
  const password = readFileSync(join(folder, PASSWORD_FILE), 'utf8')
  return { folder, logFile, password, name: `budgetbrake-${statSync(folder).ino}` }
}

export function databaseUrl(cluster: Cluster, port: number, database: string): string {
  // Set both explicitly, since PGSSLMODE and PGCHANNELBINDING may be set for another server.
  const plain = 'sslmode=disable&channel_binding=disable'
  return `postgresql://${USER}:${cluster.password}@127.0.0.1:${port}/${database}?${plain}`
}

export function launchServer(cluster: Cluster, port: number): ChildProcess {
  const account = postgresAccount()
  const major = Number(readFileSync(join(cluster.folder, 'PG_VERSION'), 'utf8'))
  const settings = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    cluster_name: cluster.name,
    max_connections: 200,
    // Large enough for the indexes, which each payment writes at a random page. Memory is taken only when used.
    shared_buffers: '512MB',
    // Keep checkpoints rare, since each causes full-page writes. This much WAL replays in under a minute.
    max_wal_size: '2GB',
    checkpoint_timeout: '15min',
    // The usual value for an SSD.
    random_page_cost: 1.1,
    // Compiling a query takes longer than any of ours gains by it.
    jit: 'off',
    log_checkpoints: 'off',
    // The details of an error quote the values of its row.
    log_error_verbosity: 'terse',
  }
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`)
  changeOwner(account, cluster.folder)
  return spawnOnFolder(account, {
    program: join(programsFolder(account, major), 'postgres'),
    folder: cluster.folder,
    argumentsFor: (folder) => ['-D', folder, ...flags],
    logFile: cluster.logFile,
  })
}

/** Reads Postgres's `postmaster.pid`. The file can be stale, since a killed server leaves it behind. */
export function readLockFile(cluster: Cluster): { pid: number; port: number } | undefined {
  try {
    const [pid, , , port] = readFileSync(join(cluster.folder, 'postmaster.pid'), 'utf8').split('\n').map(Number)
    return pid && port ? { pid, port } : undefined
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined
    throw error
  }
}

export function failureToStart(logFile: string): Error {
  const reason =
    readFileSync(logFile, 'utf8')
      .match(/(?<=(?:FATAL|PANIC|error): +)\S.*/g)
      ?.at(-1) ?? 'no reason given'
  return fault('unavailable', 'postgres_failed', `The private Postgres did not start: ${reason}. See ${logFile}.`)
}

function programsFolder(account: Account, major?: number): string {
  return findPrograms(account, major) ?? installPrograms(account, major)
}

// Builds in a temporary folder and renames it, so an interrupted or concurrent first run leaves no partial cluster.
async function createCluster(folder: string, logFile: string): Promise<void> {
  const account = postgresAccount()
  const program = join(programsFolder(account), 'initdb')
  const draft = mkdtempSync(`${folder}-draft-`)
  try {
    writeFileSync(join(draft, PASSWORD_FILE), newToken(), { mode: 0o600 })
    changeOwner(account, draft)
    const argumentsFor = (path: string): string[] => [
      ...[`--pgdata=${path}/cluster`, '--encoding=UTF8', '--locale=C', '--data-checksums'],
      ...[`--username=${USER}`, `--pwfile=${path}/${PASSWORD_FILE}`, '--auth=scram-sha-256'],
    ]
    const initdb = spawnOnFolder(account, { program, folder: draft, argumentsFor, logFile })
    await once(initdb, 'exit')
    if (initdb.exitCode !== 0) throw failureToStart(logFile)
    renameSync(join(draft, PASSWORD_FILE), join(draft, 'cluster', PASSWORD_FILE))
    renameSync(join(draft, 'cluster'), folder)
  } catch (error) {
    if (!existsSync(join(folder, 'PG_VERSION'))) throw error
  } finally {
    rmSync(draft, { recursive: true, force: true })
  }
}
