import type { Services } from '@/ledger/services'
import { decrypt, encrypt } from '@/platform/encryption'
import type { Settings } from '@/platform/settings'
import { cdpFault } from './errors'

export interface CdpCredentials {
  apiKeyId: string
  apiKeySecret: string
  walletSecret: string
}

const boundTo = (organizationId: string): string => `${organizationId}/cdp`

export function sealCredentials({ secret }: Settings, organizationId: string, credentials: CdpCredentials): string {
  return encrypt(secret, JSON.stringify(credentials), boundTo(organizationId))
}

export function unsealCredentials({ secret }: Settings, organizationId: string, encrypted: string): CdpCredentials {
  return JSON.parse(decrypt(secret, encrypted, boundTo(organizationId))) as CdpCredentials
}

const READ_CREDENTIALS = {
  name: 'read-cdp-credentials',
  text: 'SELECT to_json(encrypted_secrets)::text AS result FROM cdp_connections WHERE organization_id = $1',
}

/** Read for each use, so that credentials that were replaced or removed are not used again on any server. */
export async function requireCredentials(
  { ledger, settings }: Pick<Services, 'ledger' | 'settings'>,
  organizationId: string,
): Promise<CdpCredentials> {
  const encrypted = await ledger.read<string>(READ_CREDENTIALS, [organizationId])
  if (!encrypted) throw cdpFault('cdp_not_connected')
  return unsealCredentials(settings, organizationId, encrypted)
}
