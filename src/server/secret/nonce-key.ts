import type { Installation } from '@/generated/prisma/client'
import { decrypt, encrypt } from '@/platform/encryption'
import { deriveKey } from '@/platform/secrets'

const BOUND_TO = 'nonce key'

/** The first secret's, for good: under another key, a retried payment would get a second nonce. */
export function nonceKeyOf(secret: string, { encryptedNonceKey }: Installation): Buffer {
  return encryptedNonceKey
    ? Buffer.from(decrypt(secret, encryptedNonceKey, BOUND_TO), 'hex')
    : deriveKey(secret, 'nonce')
}

export function encryptNonceKey(secret: string, key: Buffer): string {
  return encrypt(secret, key.toString('hex'), BOUND_TO)
}
