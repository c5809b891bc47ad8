import type { Queries } from '@/platform/database'

export interface EncryptedColumn {
  table: string
  column: string
  /** Where the column is JSON, the field of it that is encrypted. */
  field?: string
  /** In SQL, what each value is bound to. */
  boundTo: string
}

export const SIGNATURES: EncryptedColumn = {
  table: 'payments',
  column: 'terms',
  field: 'encryptedSignature',
  boundTo: `id || '/signature'`,
}

/** All but the nonce key. A test holds this list to the schema. */
export const ENCRYPTED_COLUMNS: EncryptedColumn[] = [
  { table: 'cdp_connections', column: 'encrypted_secrets', boundTo: `organization_id || '/cdp'` },
  { table: 'decision_webhooks', column: 'encrypted_secret', boundTo: `organization_id || '/decision-webhook/secret'` },
  { table: 'decision_webhooks', column: 'encrypted_url', boundTo: `organization_id || '/decision-webhook/url'` },
  { table: 'notification_channels', column: 'encrypted_url', boundTo: `'slack ' || organization_id` },
  SIGNATURES,
  { table: 'stripe_connections', column: 'encrypted_secrets', boundTo: `organization_id || '/stripe'` },
]

export interface EncryptedValue {
  /** Where its row lies, until that is updated. */
  place: string
  value: string
  boundTo: string
}

const PAGE_SIZE = 1000

/** The values that a column had when the reading began, in pages. It needs a transaction. */
export async function* readEncrypted(
  db: Queries,
  { table, column, field, boundTo }: EncryptedColumn,
): AsyncGenerator<EncryptedValue[]> {
  const value = field ? `${column} ->> '${field}'` : column
  await db.$executeRawUnsafe(`DECLARE encrypted CURSOR FOR
    SELECT ctid::text AS place, ${value} AS value, ${boundTo} AS "boundTo" FROM ${table} WHERE ${value} IS NOT NULL`)
  for (;;) {
    const page = await db.$queryRawUnsafe<EncryptedValue[]>(`FETCH ${PAGE_SIZE} FROM encrypted`)
    if (page.length === 0) break
    yield page
  }
  await db.$executeRawUnsafe('CLOSE encrypted')
}
