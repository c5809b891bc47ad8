import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

export default defineConfig({
  resolve: { alias: { '@': fileURLToPath(new URL('src', import.meta.url)) } },
  test: {
    include: ['{src,indexer,mcp-server,scripts,examples,e2e}/**/*.test.{ts,tsx}'],
    globalSetup: 'src/testing/global-setup.ts',
    // Generous, since no test is about speed and a loaded machine must not fail one.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    teardownTimeout: 60_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
    maxWorkers: 2,
  },
})
