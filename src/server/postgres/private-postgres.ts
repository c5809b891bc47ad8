import { setTimeout as sleep } from 'node:timers/promises'
import { type Cluster, databaseUrl, openCluster } from './cluster'
import { endLease, type Lease, takeLease } from './lease'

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

/** A crash of Postgres ends the lease. Taking it again brings the server back, on the port that its URL names. */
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
