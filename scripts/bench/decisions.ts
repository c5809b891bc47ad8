import type { Bench } from './bench'
import { measureDecide } from './decide'
import { inTurns, measure, measureAuthorize } from './load'
import { printFigures, printRatio } from './print'

const SECONDS = 3

export async function benchDecisions(bench: Bench): Promise<void> {
  const {
    services,
    seeded: { keys },
    url: productUrl,
    environment,
  } = await bench.fresh()
  const { url: emptyUrl } = await bench.spawn(['--import', 'tsx', 'scripts/bench/empty-server.ts'])
  const second = await bench.spawn(['dist/cli.js', 'serve', '--port', '0'], environment)
  await services.pool.query('CREATE TABLE bare_commits (id integer)')
  const many = await inTurns({
    empty: () => measureAuthorize(emptyUrl, keys, 64, SECONDS),
    authorize: () => measureAuthorize(productUrl, keys, 64, SECONDS),
    twoServers: () => measureAuthorize([productUrl, second.url], keys, 64, SECONDS),
  })
  const one = await inTurns({
    empty: () => measureAuthorize(emptyUrl, keys, 1, SECONDS),
    authorize: () => measureAuthorize(productUrl, keys, 1, SECONDS),
    commit: () => measure(1, 1, () => services.pool.query('INSERT INTO bare_commits VALUES (1)')),
  })
  printFigures({
    'empty procedure, 64 connections': many.empty,
    'authorize, 64 connections': many.authorize,
    'the same through two servers': many.twoServers,
    'empty procedure, 1 connection': one.empty,
    'authorize, 1 connection': one.authorize,
    'bare commit': one.commit,
  })
  printRatio("rate at 64 connections, of the empty procedure's", many.authorize.perSecond / many.empty.perSecond)
  printRatio("p99 at 64 connections, of the empty procedure's", many.authorize.p99Ms / many.empty.p99Ms)
  printRatio("rate through two servers, of one's", many.twoServers.perSecond / many.authorize.perSecond)
  printRatio("rate at 1 connection, of the empty procedure's", one.authorize.perSecond / one.empty.perSecond)
  printRatio(
    'p50 at 1 connection, of an empty call and a bare commit',
    one.authorize.p50Ms / (one.empty.p50Ms + one.commit.p50Ms),
  )

  console.log(`${measureDecide().toFixed(3).padStart(6)}  ms for decide() with 150 rules in force, the mean`)
}
