import type { Bench } from './bench'
import { measureDecide } from './decide'
import { type Figures, inTurns, measure, measureAuthorize } from './load'

const SECONDS = 3

function print(rows: Record<string, Figures>): void {
  const round = (value: number): number => Number(value.toFixed(2))
  const toRow = ({ perSecond, p50Ms, p99Ms }: Figures): object => ({
    'per second': Math.round(perSecond),
    'p50 ms': round(p50Ms),
    'p99 ms': round(p99Ms),
  })
  console.table(Object.fromEntries(Object.entries(rows).map(([name, figures]) => [name, toRow(figures)])))
}

export async function benchDecisions(bench: Bench): Promise<void> {
  const {
    services,
    seeded: { keys },
    url: productUrl,
  } = await bench.fresh()
  const { url: emptyUrl } = await bench.spawn(['--import', 'tsx', 'scripts/bench/empty-server.ts'])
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
