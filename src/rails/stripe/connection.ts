import { fault } from '@/core/errors'
import type { MoneyKind } from '@/core/networks'
import type { Services } from '@/ledger/services'
import { decrypt, encrypt } from '@/platform/encryption'
import type { Settings } from '@/platform/settings'

export interface StripeSecrets {
  apiKey: string
  webhookSecrets: string[]
}

export interface StripeConnection extends StripeSecrets {
  organizationId: string
  money: MoneyKind
  connectedAt: Date
}

interface Stored {
  organizationId: string
  encryptedSecrets: string
  money: MoneyKind
  connectedAt: Date | string
}

const boundTo = (organizationId: string): string => `${organizationId}/stripe`

export function sealSecrets({ secret }: Settings, organizationId: string, secrets: StripeSecrets): string {
  return encrypt(secret, JSON.stringify(secrets), boundTo(organizationId))
}

export function unsealConnection({ secret }: Settings, stored: Stored): StripeConnection {
  const { organizationId, encryptedSecrets, money, connectedAt } = stored
  const secrets = JSON.parse(decrypt(secret, encryptedSecrets, boundTo(organizationId))) as StripeSecrets
  return { ...secrets, organizationId, money, connectedAt: new Date(connectedAt) }
}

export function moneyOfKey(apiKey: string): MoneyKind {
  return /^[rs]k_test_/.test(apiKey) ? 'test' : 'real'
}

const READ_CONNECTION = {
  name: 'read-stripe-connection',
  text: `SELECT json_build_object(
    'organizationId', organization_id, 'encryptedSecrets', encrypted_secrets, 'money', money, 'connectedAt', connected_at
  )::text AS result FROM stripe_connections WHERE organization_id = $1`,
}

type Reader = Pick<Services, 'ledger' | 'settings'>

/** On the payments' own connections, so that no report can keep a card waiting. */
export async function readStripeConnection(
  { ledger, settings }: Reader,
  organizationId: string,
): Promise<StripeConnection | undefined> {
  const stored = await ledger.read<Stored>(READ_CONNECTION, [organizationId])
  return stored ? unsealConnection(settings, stored) : undefined
}

export function notConnected(): Error {
  return fault('conflict', 'stripe_not_connected', 'Stripe is not connected. An owner can connect it under Settings.')
}

export async function requireStripeConnection(services: Reader, organizationId: string): Promise<StripeConnection> {
  const connection = await readStripeConnection(services, organizationId)
  if (!connection) throw notConnected()
  return connection
}
