import { rmSync } from 'node:fs'
import { mkdir, mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { build, type Plugin } from 'esbuild'
import { packageRoot } from '@/platform/package-root'
import type { LaneCommands } from './lane/main'
import { Child } from './processes/child'
import type { Report } from './report'
import { Journal } from './world/journal'

export interface Simulation {
  seeds: number[]
  /** How many seeds run at once. Each lane has its own Postgres and processes. */
  lanes?: number
  /** esbuild plugins for the servers, indexers and clients. They can plant a fault there. */
  plugins?: Plugin[]
  onReport?: (report: Report) => unknown
}

/** Far more than a seed takes on a loaded machine. */
const SEED_LIMIT_MS = 300_000

// Bundled CommonJS code requires Node's own modules.
const REQUIRE = `import { createRequire as bundleRequire } from 'node:module'; const require = bundleRequire(import.meta.url);`

/** Leaves out vitest, which the RPC proxy's file imports for a function that is not used here. */
const withoutVitest: Plugin = {
  name: 'without-vitest',
  setup: ({ onResolve }) => onResolve({ filter: /^vitest$/ }, () => ({ external: true, sideEffects: false })),
}

/** Bundles the programs with their packages, since loading thousands of files would take longer than a seed. */
async function bundle(outdir: string, entryPoints: Record<string, string>, plugins: Plugin[]): Promise<void> {
  await build({
    ...{ entryPoints, outdir, plugins, absWorkingDir: join(packageRoot(), 'e2e', 'simulation') },
    ...{ bundle: true, splitting: true, platform: 'node', target: 'node20', format: 'esm', logLevel: 'error' },
    outExtension: { '.js': '.mjs' },
    tsconfig: join(packageRoot(), 'tsconfig.json'),
    banner: { js: REQUIRE },
    external: ['next', 'pg-native', 'typescript'],
  })
}

/** Runs seeds until none is left. A lane that breaks fails its seed, and a new one takes the next. */
async function work(programs: string, seeds: number[], report: (report: Report) => unknown): Promise<void> {
  while (seeds.length > 0) {
    const folder = await mkdtemp(join(tmpdir(), 'budgetbrake-simulation-'))
    const printed: string[] = []
    const lane = new Child<LaneCommands>(join(programs, 'lane.mjs'), [programs, folder], {
      line: (text) => printed.push(text),
    })
    for (let seed; (seed = seeds.shift()) !== undefined;) {
      const limit = setTimeout(() => lane.kill('SIGTERM'), SEED_LIMIT_MS)
      const journal = new Journal(seed)
      const result = await lane.ask('run', seed).catch((error: unknown) => {
        journal.fail('harness', [String(error), ...printed].join('\n'))
        return journal.report
      })
      clearTimeout(limit)
      await report(result)
      if (result.findings.some(({ promise }) => promise === 'harness')) break
    }
    await lane.ask('stop').catch(() => undefined)
    await lane.kill('SIGTERM')
    await rm(folder, { recursive: true, force: true, maxRetries: 5 })
  }
}

export async function simulate({ seeds, lanes = 1, plugins = [], onReport }: Simulation): Promise<Report[]> {
  // Inside the package, where the bundles find the migrations and anvil.
  const cache = join(packageRoot(), 'node_modules', '.cache')
  await mkdir(cache, { recursive: true })
  const programs = await mkdtemp(join(cache, 'simulation-'))
  const removePrograms = (): void => rmSync(programs, { recursive: true })
  process.once('exit', removePrograms)
  try {
    await bundle(programs, { backend: 'processes/backend.ts', client: 'processes/client.ts' }, plugins)
    await bundle(programs, { lane: 'lane/main.ts' }, [withoutVitest])
    const [left, reports] = [[...seeds], [] as Report[]]
    const report = (one: Report): unknown => (reports.push(one), onReport?.(one))
    await Promise.all(Array.from({ length: Math.min(lanes, seeds.length) }, () => work(programs, left, report)))
    return reports.sort((one, other) => one.seed - other.seed)
  } finally {
    process.off('exit', removePrograms)
    removePrograms()
  }
}
