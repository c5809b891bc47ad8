import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { migrate } from '@/platform/migrate'
import { listen } from '@/sandbox/listen'
import { databaseUrl, failureToStart, launchServer, openCluster } from '@/server/postgres/cluster'
import { runSql } from '@/testing/sql'

export interface Postgres {
  /** Drops the last seed's database, and gives the URL of a migrated, empty one. */
  freshDatabase(): Promise<string>
  /** `immediate` skips the checkpoint, so the start that follows recovers from the log. */
  restart(mode: 'fast' | 'immediate'): Promise<void>
  cutConnections(): Promise<void>
  stop(): Promise<void>
}

/** Starts a lane's Postgres directly. A data folder's private Postgres would restart itself after a crash. */
export async function startPostgres(folder: string): Promise<Postgres> {
  const cluster = await openCluster(folder)
  const { port, stop: freePort } = await listen(() => undefined)
  await freePort()
  const admin = databaseUrl(cluster, port, 'postgres')
  let server = launchServer(cluster, port)
  let turn: Promise<unknown> = Promise.resolve()
  const inTurn = (work: () => Promise<unknown>): Promise<void> => (turn = turn.then(work)).then(() => undefined)
  let databases = 0

  async function untilUp(): Promise<void> {
    while (!(await runSql(admin, 'SELECT').catch(() => undefined))) {
      if (server.exitCode !== null) throw failureToStart(cluster.logFile)
      await sleep(50)
    }
  }

  async function end(signal: NodeJS.Signals): Promise<void> {
    if (server.kill(signal)) await once(server, 'exit')
  }

  process.once('exit', () => server.kill('SIGQUIT'))
  await untilUp()
  // Only Postgres crashes here, never the machine, so what it has written is as safe as if it were synced.
  for (const setting of ['fsync', 'autovacuum', 'jit']) await runSql(admin, `ALTER SYSTEM SET ${setting} = off`)
  await runSql(admin, 'SELECT pg_reload_conf()')
  await runSql(admin, 'CREATE DATABASE migrated')
  await migrate(databaseUrl(cluster, port, 'migrated'))

  return {
    async freshDatabase() {
      await turn
      await runSql(admin, `DROP DATABASE IF EXISTS run_${databases} WITH (FORCE)`)
      await runSql(admin, `CREATE DATABASE run_${++databases} TEMPLATE migrated STRATEGY FILE_COPY`)
      return databaseUrl(cluster, port, `run_${databases}`)
    },
    restart: (mode) =>
      inTurn(async () => {
        await end(mode === 'fast' ? 'SIGINT' : 'SIGQUIT')
        server = launchServer(cluster, port)
        await untilUp()
      }),
    cutConnections: () =>
      inTurn(() => runSql(admin, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname LIKE 'run%'`)),
    stop: () => end('SIGQUIT'),
  }
}
