import { ECDH, hash } from 'node:crypto'
import { HDKey, publicKeyToAddress } from 'viem/accounts'
import { z } from 'zod'
import type { Address } from './networks'

// A gateway derives one wallet for each organization from its recovery phrase. The last step of each path is not
// hardened, so the server can derive every address from the account's public key, and holds nothing that can sign.

export const GATEWAY_ACCOUNT_PATH = "m/44'/60'/0'/0"
const ACCOUNT_DEPTH = 4

/** The first 31 bits of the id's SHA-256. A counter would be given out twice after a restore. */
export function walletIndexOf(organizationId: string): number {
  return hash('sha256', organizationId, 'buffer').readUInt32BE() >>> 1
}

export function walletPathOf(organizationId: string): `m/44'/60'/${string}` {
  return `${GATEWAY_ACCOUNT_PATH}/${walletIndexOf(organizationId)}`
}

/** The organization's address, in lower case, under the extended public key of `GATEWAY_ACCOUNT_PATH`. */
export function walletAddressOf(accountPublicKey: string, organizationId: string): Address {
  const { publicKey } = HDKey.fromExtendedKey(accountPublicKey).deriveChild(walletIndexOf(organizationId))
  const point = ECDH.convertKey(publicKey as Uint8Array, 'secp256k1', undefined, 'hex', 'uncompressed') as string
  return publicKeyToAddress(`0x${point}`).toLowerCase() as Address
}

function isAccountPublicKey(text: string): boolean {
  try {
    const key = HDKey.fromExtendedKey(text)
    return key.privateKey === null && key.depth === ACCOUNT_DEPTH
  } catch {
    return false
  }
}

/** It refuses a private key, so that one sent by mistake is never stored. */
export const accountPublicKeySchema = z
  .string()
  .trim()
  .max(120, { abort: true })
  .refine(isAccountPublicKey, `must be the extended public key (xpub…) of ${GATEWAY_ACCOUNT_PATH}`)
