import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Environment } from '@/core/environment'
import type { Services } from '@/ledger/services'
import { verifyBooks } from '@/ledger/verify'
import { readSettings } from '@/platform/settings'
import { createServices } from '@/rails/services'
import { startStripe } from '@/sandbox/stripe/stand-in'
import { openDataFolder } from '@/server/data-folder'
import { runSql, withDatabase } from '@/testing/sql'
import { seed, type Seeded } from './seed'
import { type Program, type SpawnedServer, startProgram, untilServing } from './spawn-server'

/** The built server on a database of its own, with one seeded organization. */
export interface Installation extends SpawnedServer {
  environment: Environment
  services: Services
  seeded: Seeded
}

interface InstallOptions {
  settings?: Environment
  /** A further host that the agents may pay. */
  sellerHost?: string
}

export interface Bench {
  /** A Node program, which is stopped when the run ends. */
  start(args: string[], environment?: Environment): Program
  /** The same, once it serves. */
  spawn(args: string[], environment?: Environment): Promise<SpawnedServer>
  install(options?: InstallOptions): Promise<Installation>
  /** An installation whose books must verify when the run ends. */
  fresh(options?: InstallOptions): Promise<Installation>
  defer(stop: () => unknown): void
}

const SETTINGS = {
  BUDGETBRAKE_RATE_LIMIT_PER_MINUTE: '100000000',
  BUDGETBRAKE_PAYMENTS_MB_PER_DAY: '1000000',
  BUDGETBRAKE_LOG_LEVEL: 'warn',
  BUDGETBRAKE_RPC_BASE: 'http://127.0.0.1:9',
  BUDGETBRAKE_RPC_TEMPO: 'http://127.0.0.1:9',
  BUDGETBRAKE_RPC_TEMPO_MODERATO: 'http://127.0.0.1:9',
  BUDGETBRAKE_METRICS_TOKEN: 'so-that-metrics-are-recorded-as-in-production',
  BUDGETBRAKE_CDP_URL: 'http://127.0.0.1:9',
}

/** Runs measures on a private Postgres, and then removes all that they made. */
export async function withBench(work: (bench: Bench) => Promise<void>): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'budgetbrake-bench-'))
  const stops: (() => unknown)[] = [() => rmSync(folder, { recursive: true })]
  const defer = (stop: () => unknown): void => void stops.unshift(stop)
  try {
    const stripe = await startStripe()
    defer(stripe.stop)
    const storage = await openDataFolder(folder, { ...SETTINGS, BUDGETBRAKE_STRIPE_URL: stripe.url })
    defer(storage.close)
    const { DATABASE_URL: postgresUrl = '' } = storage.environment
    const toVerify: Services[] = []
    let databases = 0

    const bench: Bench = {
      defer,
      start(args, environment) {
        const program = startProgram(args, environment)
        defer(program.stop)
        return program
      },
      spawn: (args, environment) => untilServing(bench.start(args, environment)),
      async install({ settings, sellerHost } = {}) {
        const name = `bench_${++databases}`
        await runSql(postgresUrl, `CREATE DATABASE ${name}`)
        const environment = { ...storage.environment, ...settings, DATABASE_URL: withDatabase(postgresUrl, name) }
        const server = await bench.spawn(['dist/cli.js', 'serve', '--port', '0'], environment)
        const services = createServices(readSettings(environment))
        defer(() => services.close())
        return {
          ...server,
          environment,
          services,
          seeded: await seed(services, stripe.addAccount().restrictedKey, sellerHost),
        }
      },
      async fresh(options) {
        const installation = await bench.install(options)
        toVerify.push(installation.services)
        return installation
      },
    }
    await work(bench)
    for (const services of toVerify) await verify(services)
  } finally {
    for (const stop of stops) await stop()
  }
}

async function verify(services: Services): Promise<void> {
  const problems = (await verifyBooks(services)).flatMap((verification) => verification.discrepancies)
  if (problems.length > 0) throw new Error(`The books are wrong after the run:\n${problems.join('\n')}`)
}
