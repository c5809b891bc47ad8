import { mkdtempSync, rmSync } from 'node:fs'
import { cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import { createServices, type Services } from '@/ledger/services'
import { verifyBooks } from '@/ledger/verify'
import { readSettings } from '@/platform/settings'
import { startStripe } from '@/sandbox/stripe/stand-in'
import { openDataFolder } from '@/server/data-folder'
import { CARDS_PER_SECOND, measureCards } from './cards'
import { measureDecide } from './decide'
import { type Figures, inTurns, measure, measureAuthorize } from './load'
import { seed, type Seeded } from './seed'
import { spawnServer } from './spawn-server'

const SECONDS = 3
const CARD_SECONDS = 10

function print(rows: Record<string, Figures>): void {
  const round = (value: number): number => Number(value.toFixed(2))
  const toRow = ({ perSecond, p50Ms, p99Ms }: Figures): object => ({
    'per second': Math.round(perSecond),
    'p50 ms': round(p50Ms),
    'p99 ms': round(p99Ms),
  })
  console.table(Object.fromEntries(Object.entries(rows).map(([name, figures]) => [name, toRow(figures)])))
}

async function compare(services: Services, { keys }: Seeded, productUrl: string, emptyUrl: string): Promise<void> {
  await services.pool.query('CREATE TABLE bare_commits (id integer)')
  const many = await inTurns({
    empty: () => measureAuthorize(emptyUrl, keys, 64, SECONDS),
    authorize: () => measureAuthorize(productUrl, keys, 64, SECONDS),
  })
  const one = await inTurns({
    empty: () => measureAuthorize(emptyUrl, keys, 1, SECONDS),
    authorize: () => measureAuthorize(productUrl, keys, 1, SECONDS),
    commit: () => measure(1, 1, () => services.pool.query('INSERT INTO bare_commits VALUES (1)')),
  })
  print({
    'empty procedure, 64 connections': many.empty,
    'authorize, 64 connections': many.authorize,
    'empty procedure, 1 connection': one.empty,
    'authorize, 1 connection': one.authorize,
    'bare commit': one.commit,
  })
  const ratio = (name: string, value: number): void => console.log(`${value.toFixed(2).padStart(6)}  ${name}`)
  ratio("rate at 64 connections, of the empty procedure's", many.authorize.perSecond / many.empty.perSecond)
  ratio("p99 at 64 connections, of the empty procedure's", many.authorize.p99Ms / many.empty.p99Ms)
  ratio("rate at 1 connection, of the empty procedure's", one.authorize.perSecond / one.empty.perSecond)
  ratio(
    'p50 at 1 connection, of an empty call and a bare commit',
    one.authorize.p50Ms / (one.empty.p50Ms + one.commit.p50Ms),
  )

  console.log(`${measureDecide().toFixed(3).padStart(6)}  ms for decide() with 150 rules in force, the mean`)
}

async function swipeInFlood(seeded: Seeded, productUrl: string): Promise<void> {
  // To warm up.
  await measureCards(productUrl, seeded, SECONDS)
  const figures = await measureCards(productUrl, seeded, CARD_SECONDS)
  console.log(`${CARDS_PER_SECOND} card requests a second, while 64 connections flood authorize:`)
  const row = {
    requests: figures.requests,
    'p50 ms': Math.round(figures.p50Ms),
    'p99 ms': Math.round(figures.p99Ms),
    'slowest ms': Math.round(figures.slowestMs),
    'declined for time': figures.declinedForTime,
    'authorize per second': Math.round(figures.floodPerSecond),
  }
  console.table({ cards: row })
}

async function verify(services: Services): Promise<void> {
  const problems = (await verifyBooks(services)).flatMap((verification) => verification.problems)
  if (problems.length > 0) throw new Error(`The books are wrong after the run:\n${problems.join('\n')}`)
}

const folder = mkdtempSync(join(tmpdir(), 'budgetbrake-bench-'))
const stops: (() => unknown)[] = [() => rmSync(folder, { recursive: true })]
try {
  const stripe = await startStripe()
  stops.unshift(stripe.stop)
  const { environment, close } = await openDataFolder(folder, {
    BUDGETBRAKE_RATE_LIMIT_PER_MINUTE: '100000000',
    BUDGETBRAKE_LOG_LEVEL: 'warn',
    BUDGETBRAKE_CDP_URL: 'http://127.0.0.1:9',
    BUDGETBRAKE_STRIPE_URL: stripe.url,
  })
  stops.unshift(close)
  const product = await spawnServer(['dist/cli.js', 'serve', '--port', '0'], environment)
  stops.unshift(product.stop)
  const empty = await spawnServer(['--import', 'tsx', 'scripts/bench/empty-server.ts'])
  stops.unshift(empty.stop)
  const services = createServices(readSettings(environment))
  stops.unshift(() => services.close())
  console.log(`${cpus().length} cores (${cpus()[0]?.model}), Node ${process.version}, durable commits`)
  const seeded = await seed(services, stripe.addAccount().restrictedKey)
  // `npm run bench -- cards` measures nothing else.
  if (!process.argv.includes('cards')) await compare(services, seeded, product.url, empty.url)
  await swipeInFlood(seeded, product.url)
  await verify(services)
} finally {
  for (const stop of stops) await stop()
}
