import { z } from 'zod'
import { addressSchema } from '@/chains/addresses'
import type { Address } from '@/chains/networks'
import type { Settings } from '@/platform/settings'
import { callCdp } from './call'
import type { CdpCredentials } from './connection'

export interface CdpAccounts {
  accounts: { address: Address; name: string | null }[]
  hasMore: boolean
}

const accountSchema = z.object({ address: addressSchema, name: z.string().nullable().default(null) })
const pageSchema = z.object({ accounts: z.array(accountSchema), nextPageToken: z.string().nullish() })

/** CDP names an account by its checksummed address. */
export async function accountPath(address: string): Promise<string> {
  const { getAddress } = await import('./signature')
  return `/v2/evm/accounts/${getAddress(address)}`
}

export async function listAccounts(settings: Settings, credentials: CdpCredentials): Promise<CdpAccounts> {
  const page = await callCdp(settings, credentials, { path: '/v2/evm/accounts?pageSize=100' }, pageSchema)
  return { accounts: page.accounts, hasMore: Boolean(page.nextPageToken) }
}

export async function requireAccount(settings: Settings, credentials: CdpCredentials, address: string): Promise<void> {
  await callCdp(settings, credentials, { path: await accountPath(address) }, accountSchema)
}
