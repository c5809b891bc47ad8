import { expect, test } from 'vitest'
import { BASE, BASE_SEPOLIA } from '@/chains/networks'
import { readSettings } from './settings'

const NEEDED = { DATABASE_URL: 'postgresql://127.0.0.1/books', BUDGETBRAKE_SECRET: 's'.repeat(32) }

test('what is left out or blank has its default', () => {
  expect(readSettings({ ...NEEDED, BUDGETBRAKE_CONFIRMATION_SECONDS: ' ' })).toMatchObject({
    publicUrl: 'http://127.0.0.1:3000',
    confirmationSeconds: 10,
    rpcUrls: { [BASE]: ['https://mainnet.base.org'], [BASE_SEPOLIA]: ['https://sepolia.base.org'] },
    openSignUp: false,
    allowedHosts: [],
  })
})

test('RPC URLs keep their order, with spaces or a last comma between them', () => {
  const { rpcUrls } = readSettings({ ...NEEDED, BUDGETBRAKE_RPC_BASE: 'http://127.0.0.1:2, http://127.0.0.1:1,\r' })
  expect(rpcUrls[BASE]).toEqual(['http://127.0.0.1:2', 'http://127.0.0.1:1'])
})
