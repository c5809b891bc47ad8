import { expect, test } from 'vitest'
import { BASE_SEPOLIA, NETWORKS } from '@/chains/networks'
import { PAY_TO } from '@/testing/challenges'
import { readEntry } from './read-directory'

const { address: asset } = NETWORKS[BASE_SEPOLIA].usdc
const extra = { name: 'USDC', version: '2' }
const offer = {
  scheme: 'exact',
  network: BASE_SEPOLIA,
  asset,
  amount: '1',
  payTo: PAY_TO,
  maxTimeoutSeconds: 60,
  extra,
}
const read = (resource: string) =>
  readEntry({ allowedHosts: [], allowPublicHosts: true }, { resource, accepts: [offer] })

test("a directory's host is taken only in a spelling that a config file reads back", () => {
  expect(read('https://a.test./data')?.host).toBe('a.test')
  expect(read('https://a.test../data')).toBeUndefined()
})
