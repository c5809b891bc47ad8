import { fault } from '@/core/errors'
import type { MoneyKind } from '@/core/money'
import type { Sql } from '@/ledger/books/sql'
import type { Services } from '@/ledger/services'
import { decrypt, encrypt } from '@/platform/encryption'
import type { Settings } from '@/platform/settings'

declare module '@/ledger/rail' {
  interface RailSettings {
    /** Left out where Stripe is not connected. */
    stripeMoney?: MoneyKind
  }
}

export const STRIPE_SETTINGS_SQL = { stripeMoney: '(SELECT money FROM stripe_connections WHERE organization_id = $1)' }

export interface StripeSecrets {
  apiKey: string
  webhookSecrets: string[]
}

export interface StripeConnection extends StripeSecrets {
  organizationId: string
  money: MoneyKind
  connectedAt: Date
}

export interface StoredConnection {
  organizationId: string
  encryptedSecrets: string
  money: MoneyKind
  connectedAt: Date | string
}

const boundTo = (organizationId: string): string => `${organizationId}/stripe`

export function sealSecrets({ secret }: Settings, organizationId: string, secrets: StripeSecrets): string {
  return encrypt(secret, JSON.stringify(secrets), boundTo(organizationId))
}

export function unsealConnection({ secret }: Settings, stored: StoredConnection): StripeConnection {
  const { organizationId, encryptedSecrets, money, connectedAt } = stored
  const secrets = JSON.parse(decrypt(secret, encryptedSecrets, boundTo(organizationId))) as StripeSecrets
  return { ...secrets, organizationId, money, connectedAt: new Date(connectedAt) }
}

export function moneyOfKey(apiKey: string): MoneyKind {
  return /^[rs]k_test_/.test(apiKey) ? 'test' : 'real'
}

const READ_CONNECTIONS = {
  name: 'read-stripe-connections',
  text: `SELECT to_json(ARRAY(
    SELECT json_build_object(
      'organizationId', organization_id, 'encryptedSecrets', encrypted_secrets, 'money', money, 'connectedAt', connected_at)
    FROM json_array_elements_text($1::json) AS wanted(id) JOIN stripe_connections ON organization_id = wanted.id
  ))::text AS result`,
}

export async function readStoredConnections(sql: Sql, organizationIds: string[]): Promise<StoredConnection[]> {
  return (await sql<StoredConnection[]>(READ_CONNECTIONS, [JSON.stringify(organizationIds)])) ?? []
}

type Reader = Pick<Services, 'ledger' | 'settings'>

export async function readStripeConnection(
  { ledger, settings }: Reader,
  organizationId: string,
): Promise<StripeConnection | undefined> {
  const [stored] = await readStoredConnections(ledger.read, [organizationId])
  return stored && unsealConnection(settings, stored)
}

export function notConnected(): Error {
  return fault('conflict', 'stripe_not_connected', 'Stripe is not connected. An owner can connect it under Settings.')
}

export async function requireStripeConnection(services: Reader, organizationId: string): Promise<StripeConnection> {
  const connection = await readStripeConnection(services, organizationId)
  if (!connection) throw notConnected()
  return connection
}
