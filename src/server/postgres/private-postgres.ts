import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import type pg from 'pg'
import { errorCode } from '@/core/errors'
import { Connection } from '@/platform/connection'
import { type Cluster, databaseUrl, failureToStart, launchServer, openCluster, readLockFile } from './cluster'

const DATABASE = 'budgetbrake'
const RETRY_MS = 1000

export interface PrivatePostgres {
  url: string
  /** Stops the server, unless another process still uses it. */
  stop: () => Promise<void>
}

/** Makes, starts or joins the Postgres of a data folder. */
export async function startPrivatePostgres(dataFolder: string): Promise<PrivatePostgres> {
  const cluster = await openCluster(dataFolder)
  const lease = await takeLease(cluster)
  const stopping = new AbortController()
  const kept = keepLease(cluster, lease, stopping.signal)
  const stop = (): Promise<void> => {
    stopping.abort()
    return kept
  }
  try {
    await createDatabase(lease)
  } catch (error) {
    await stop()
    throw error
  }
  return { url: databaseUrl(cluster, lease.port, DATABASE), stop }
}

async function createDatabase({ client }: Lease): Promise<void> {
  await client.query(`SELECT pg_advisory_lock(hashtext('budgetbrake.create'))`)
  const found = await client.query('SELECT FROM pg_database WHERE datname = $1', [DATABASE])
  if (found.rowCount === 0) await client.query(`CREATE DATABASE ${DATABASE}`)
  await client.query(`SELECT pg_advisory_unlock(hashtext('budgetbrake.create'))`)
}

/** Holds the lease until stopped. If Postgres crashes, taking the lease again restarts it on the same port. */
async function keepLease(cluster: Cluster, first: Lease, stopping: AbortSignal): Promise<void> {
  let lease: Lease | undefined = first
  for (;;) {
    if (lease && (await whatEnds(lease, stopping)) === 'stop') return endLease(cluster, lease)
    await sleep(RETRY_MS)
    if (stopping.aborted) return
    lease = await takeLease(cluster, first.port).catch(() => undefined)
  }
}

function whatEnds(lease: Lease, stopping: AbortSignal): Promise<'stop' | 'loss'> {
  return new Promise((resolve) => {
    if (stopping.aborted) resolve('stop')
    stopping.addEventListener('abort', () => resolve('stop'))
    lease.client.once('end', () => resolve('loss'))
  })
}

const LOCK = `hashtext('budgetbrake.lease')`
const STARTING_OR_STOPPING = '57P03'
const POLL_MS = 25
const RELAUNCH_MS = 1000
const MAX_LAUNCHES = 5
/** Long enough for recovery after a crash. */
const MAX_WAIT_MS = 300_000

/**
 * A process's claim on the private Postgres, held as a shared advisory lock. The last holder to leave stops the server.
 * A killed process loses its lock with its connection, so the next process adopts the server.
 */
export interface Lease {
  client: pg.Client
  pid: number
  port: number
}

/** Joins the cluster's server, and starts it where none runs. */
async function takeLease(cluster: Cluster, port?: number): Promise<Lease> {
  const deadline = Date.now() + MAX_WAIT_MS
  let server: ChildProcess | undefined
  let launches = 0
  let nextLaunchAt = 0
  for (; Date.now() < deadline; await sleep(POLL_MS)) {
    const found = await tryToJoin(cluster)
    if (typeof found === 'object') return found
    const ownIsRunning = server !== undefined && server.exitCode === null && server.signalCode === null
    if (found === 'busy' || ownIsRunning || Date.now() < nextLaunchAt) continue
    // A launch can lose a race for its port, or for the folder, where Postgres lets only one server in.
    if (++launches > MAX_LAUNCHES) break
    server = launchServer(cluster, port ?? (await freePort()))
    await once(server, 'spawn')
    server.unref()
    nextLaunchAt = Date.now() + RELAUNCH_MS
  }
  throw failureToStart(cluster.logFile)
}

async function endLease(cluster: Cluster, { client, pid }: Lease): Promise<void> {
  try {
    await client.query(`SELECT pg_advisory_unlock_shared(${LOCK})`)
    const { rows } = await client.query<{ last: boolean }>(`SELECT pg_try_advisory_lock(${LOCK}) AS last`)
    if (!rows[0]?.last) return
    // The lock is kept to the end, so that nobody joins a server that is about to stop.
    process.kill(pid, 'SIGINT')
    const deadline = Date.now() + MAX_WAIT_MS
    while (readLockFile(cluster)?.pid === pid && Date.now() < deadline) await sleep(POLL_MS)
  } finally {
    await client.end()
  }
}

async function tryToJoin(cluster: Cluster): Promise<Lease | 'busy' | 'absent'> {
  const server = readLockFile(cluster)
  if (!server) return 'absent'
  const connectionString = databaseUrl(cluster, server.port, 'postgres')
  const client = new Connection({ connectionString, connectionTimeoutMillis: 5000 })
  try {
    await client.connect()
    const { rows } = await client.query<{ name: string }>(
      `SELECT current_setting('cluster_name') AS name, pg_advisory_lock_shared(${LOCK})`,
    )
    if (rows[0]?.name === cluster.name && readLockFile(cluster)?.pid === server.pid) return { client, ...server }
    await client.end()
    return 'absent'
  } catch (error) {
    await client.end()
    return errorCode(error) === STARTING_OR_STOPPING ? 'busy' : 'absent'
  }
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), 'close')
  return port
}
