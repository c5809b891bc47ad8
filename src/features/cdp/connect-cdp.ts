import { createPrivateKey, type PrivateKeyInput } from 'node:crypto'
import { z } from 'zod'
import type { Actor } from '@/core/audit'
import type { CdpConnection } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Settings } from '@/platform/settings'
import { type CdpCredentials, sealCredentials, unsealCredentials } from '@/rails/x402/cdp/connection'

const ED25519_SECRET_BYTES = 64

/** Converts an ES256 private key to the PKCS#8 form that CDP's SDK reads. Undefined for any other input. */
function toPkcs8(input: PrivateKeyInput): string | undefined {
  try {
    const key = createPrivateKey(input)
    if (key.asymmetricKeyDetails?.namedCurve !== 'prime256v1') return undefined
    return key.export({ type: 'pkcs8', format: 'pem' }).toString()
  } catch {
    return undefined
  }
}

/** Accepts a value as copied from CDP's portal, or from a key file or `.env` with quotes and escaped line ends. */
const pastedSchema = z
  .string()
  .max(4096)
  .trim()
  .transform((text) => text.replace(/^(["'])(.*)\1$/s, '$2').replaceAll('\\n', '\n'))

const apiKeySecretSchema = pastedSchema.transform((text, ctx): string => {
  const isEd25519 = z.base64().safeParse(text).success && Buffer.from(text, 'base64').length === ED25519_SECRET_BYTES
  const secret = isEd25519 ? text : toPkcs8({ key: text })
  if (secret) return secret
  ctx.addIssue({
    code: 'custom',
    message: 'must be an Ed25519 secret (88 characters of base64) or an ECDSA key in PEM',
  })
  return z.NEVER
})

const walletSecretSchema = pastedSchema.refine(
  (text) => toPkcs8({ key: Buffer.from(text, 'base64'), format: 'der', type: 'pkcs8' }) !== undefined,
  'must be the wallet secret from the CDP portal: base64 that starts with MIG',
)

export const credentialsSchema = z.strictObject({
  apiKeyId: pastedSchema.pipe(
    z.string().regex(/^[\w/-]{8,200}$/, "must be the key's id: a UUID, or organizations/…/apiKeys/…"),
  ),
  apiKeySecret: apiKeySecretSchema,
  walletSecret: walletSecretSchema,
})

export const cdpConnectionSchema = z.object({
  keyHint: z.string().describe("The last characters of the API key's id"),
  connectedAt: z.string(),
})
export type CdpConnectionView = z.infer<typeof cdpConnectionSchema>

export function toConnectionView(settings: Settings, stored: CdpConnection): CdpConnectionView {
  const { apiKeyId } = unsealCredentials(settings, stored.organizationId, stored.encryptedSecrets)
  return { keyHint: `…${apiKeyId.slice(-4)}`, connectedAt: stored.connectedAt.toISOString() }
}

/** Connects the organization to Coinbase CDP, or replaces its credentials. */
export async function connectCdp(
  tx: LedgerTx,
  settings: Settings,
  actor: Actor,
  credentials: CdpCredentials,
): Promise<CdpConnectionView> {
  const { db, organizationId } = tx
  const where = { organizationId }
  const type = (await db.cdpConnection.count({ where })) ? 'cdp.updated' : 'cdp.connected'
  const fields = { encryptedSecrets: sealCredentials(settings, organizationId, credentials), connectedAt: tx.now }
  const stored = await db.cdpConnection.upsert({ where, create: { ...where, ...fields }, update: fields })
  const view = toConnectionView(settings, stored)
  tx.audit({ type, actor, data: { keyHint: view.keyHint } })
  return view
}
