import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import { BaseSequencer, type TestSpecification } from 'vitest/node'

/** The files that take minutes go first, so that the run does not end with one of them alone. */
class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const weight = ({ moduleId }: TestSpecification): number =>
      Number(moduleId.includes('/e2e/')) + Number(moduleId.endsWith('/package.test.ts'))
    return (await super.sort(files)).sort((a, b) => weight(b) - weight(a))
  }
}

export default defineConfig({
  resolve: { alias: { '@': fileURLToPath(new URL('src', import.meta.url)) } },
  test: {
    include: ['{src,indexer,mcp-server,gateway,scripts,examples,e2e}/**/*.test.{ts,tsx}'],
    globalSetup: 'src/testing/global-setup.ts',
    // Generous, since no test is about speed and a loaded machine must not fail one.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    teardownTimeout: 60_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
    // More than two cores would suggest: the end-to-end tests mostly wait for blocks and for deadlines to pass.
    maxWorkers: 4,
    // A worker loads the libraries once, and not for each of its files. So a test must leave no global changed.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    sequence: { sequencer: SlowestFirst },
  },
})
