import { afterAll, beforeAll, expect, test } from 'vitest'
import { BASE_SEPOLIA, NETWORKS, TEMPO_MODERATO } from '@/chains/networks'
import { startTestServer, type TestServer } from '@/testing/factories'
import { countCatchUp, countIdle } from './testing/count-requests'

const BASE = { network: NETWORKS[BASE_SEPOLIA], blockMs: 200, maxBlocks: 200 }
const TEMPO = { network: NETWORKS[TEMPO_MODERATO], blockMs: 500, driftMs: 500, maxBlocks: 10_000 }

let server: TestServer
beforeAll(async () => void (server = await startTestServer()))
afterAll(() => server.stop())

test.each([BASE, TEMPO])(
  'an idle $network.name takes under 300,000 requests a month, with fresh balances and transfers flagged in a minute',
  async (provider) => {
    const { requestsPerMonth, oldestBalanceMs, slowestFlagMs } = await countIdle(server.services.settings, provider, 60)
    expect(requestsPerMonth).toBeLessThan(300_000)
    expect(oldestBalanceMs).toBeLessThan(60_000)
    expect(slowestFlagMs).toBeGreaterThan(10_000)
    expect(slowestFlagMs).toBeLessThan(60_000)
  },
)

test.each([
  ['an archive node of Base', BASE],
  ['a pruning node of Base', { ...BASE, keptStates: 128 }],
  ['a pruning node of Tempo', { ...TEMPO, keptStates: 128 }],
])('catching up on %s takes under three requests a range, and finds money that came and went', async (_, provider) => {
  const counted = await countCatchUp(server.services.settings, { ...provider, maxBlocks: 10 }, 10_000)
  expect(counted).toMatchObject({ flagged: 10, addsUp: true })
  expect(counted.requests).toBeLessThan(3 * 1000)
})
