import { createPrivateKey, type PrivateKeyInput } from 'node:crypto'
import { z } from 'zod'

const ED25519_SECRET_BYTES = 64

/** In the PKCS#8 form that the SDK reads, if it is a key for ES256. */
function toPkcs8(input: PrivateKeyInput): string | undefined {
  try {
    const key = createPrivateKey(input)
    if (key.asymmetricKeyDetails?.namedCurve !== 'prime256v1') return undefined
    return key.export({ type: 'pkcs8', format: 'pem' }).toString()
  } catch {
    return undefined
  }
}

/** As it is copied from the portal, or with its quotes and escaped line ends from a key file or a `.env`. */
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
