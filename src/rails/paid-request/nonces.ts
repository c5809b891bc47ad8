import { createHmac } from 'node:crypto'
import type { Hex } from '@/chains/networks'
import { busy } from '@/ledger/command'
import type { Services } from '@/ledger/services'
import { decrypt, encrypt } from '@/platform/encryption'
import { deriveKey } from '@/platform/secrets'

// One idempotency key has one nonce, so Base itself refuses a second payment, whatever becomes of our books.
// On Tempo the nonce marks the memo.

const BOUND_TO = 'nonce key'

const READ_NONCE_KEY = {
  name: 'read-nonce-key',
  text: 'SELECT to_json(encrypted_nonce_key)::text AS result FROM installation WHERE encrypted_nonce_key IS NOT NULL',
}

/** The key stays the first secret's for good: under another, a retried payment would get a second nonce. */
export function nonceKeyOf(secret: string, encryptedNonceKey: string | null | undefined): Buffer {
  return encryptedNonceKey
    ? Buffer.from(decrypt(secret, encryptedNonceKey, BOUND_TO), 'hex')
    : deriveKey(secret, 'nonce')
}

export function encryptNonceKey(secret: string, key: Buffer): string {
  return encrypt(secret, key.toString('hex'), BOUND_TO)
}

export async function deriveNonce(services: Services, agentId: string, idempotencyKey: string): Promise<Hex> {
  const kept = services.once('nonce-key', (): { key?: Buffer } => ({}))
  if (!kept.key) {
    const encrypted = await services.ledger
      .read<string>(READ_NONCE_KEY, [])
      .catch((cause: unknown) => Promise.reject<never>(busy(cause)))
    kept.key = nonceKeyOf(services.settings.secret, encrypted)
  }
  return `0x${createHmac('sha256', kept.key).update(`${agentId} ${idempotencyKey}`).digest('hex')}`
}
