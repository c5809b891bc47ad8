import { generateKeyPairSync, randomUUID } from 'node:crypto'
import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import type { Address, Hex } from '@/chains/networks'
import type { CdpCredentials } from '@/rails/x402/cdp/connection'

/** All that a project keeps, as JSON. */
export interface ProjectData {
  credentials: CdpCredentials
  /** By address, in lower case. */
  walletKeys: Record<string, Hex>
}

/** What becomes of a request to sign. With `timeout` it is signed, and the answer never comes. */
export type Mishap =
  'timeout' | 'rate_limit' | 'server_error' | 'in_progress' | 'other_signer' | 'other_data' | 'high_s'

export interface CdpProject extends ProjectData {
  /** One for each of the next requests to sign. A function is awaited first, and may name a mishap. */
  upcoming: (Mishap | (() => Promise<Mishap | undefined>))[]
  /** Every signature that it made. */
  signatures: Hex[]
  /** The first answer under each idempotency key. */
  answers: Map<string, { requestHash: string; signature: Hex }>
}

function newEd25519Secret(): string {
  const { d = '', x = '' } = generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' })
  return Buffer.concat([d, x].map((part) => Buffer.from(part, 'base64url'))).toString('base64')
}

export function newCredentials(): CdpCredentials {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const walletSecret = privateKey.export({ type: 'pkcs8', format: 'der' }).toString('base64')
  return { apiKeyId: randomUUID(), apiKeySecret: newEd25519Secret(), walletSecret }
}

export function addAccount({ walletKeys }: ProjectData, walletKey = generatePrivateKey()): Address {
  const address = privateKeyToAddress(walletKey)
  walletKeys[address.toLowerCase()] = walletKey
  return address
}
