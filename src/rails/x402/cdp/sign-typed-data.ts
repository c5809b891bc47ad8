import {
  getTypesForEIP712Domain,
  parseSignature,
  recoverTypedDataAddress,
  serializeSignature,
  toHex,
  type TypedDataDefinition,
  type TypedDataDomain,
} from 'viem'
import { z } from 'zod'
import type { Hex } from '@/core/networks'
import type { Settings } from '@/platform/settings'
import { accountPath } from './accounts'
import { callCdp } from './call'
import type { CdpCredentials } from './connection'
import { cdpFault } from './problems'

export interface SigningRequest {
  /** In lower case. */
  address: string
  typedData: { domain: TypedDataDomain; types: object; primaryType: string; message: object }
  /** A version 4 UUID. */
  idempotencyKey: string
}

export const CURVE_ORDER = 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141n

/** Of the equivalent ways to write a signature, USDC takes only the one with the lower `s` and a `v` of 27 or 28. */
function toCanonical(signature: Hex): Hex {
  const { r, s, yParity } = parseSignature(signature)
  if (BigInt(s) <= CURVE_ORDER / 2n) return serializeSignature({ r, s, yParity })
  return serializeSignature({ r, s: toHex(CURVE_ORDER - BigInt(s), { size: 32 }), yParity: 1 - yParity })
}

async function verify(given: string, { address, typedData }: SigningRequest): Promise<Hex | undefined> {
  if (!/^0x[0-9a-f]{130}$/i.test(given)) return undefined
  const signature = toCanonical(given as Hex)
  const signer = await recoverTypedDataAddress({ ...(typedData as TypedDataDefinition), signature })
  return signer.toLowerCase() === address ? signature : undefined
}

/** Has an account at CDP sign, and gives the signature only if it is that account's over exactly this data. */
export async function signTypedData(
  settings: Settings,
  credentials: CdpCredentials,
  request: SigningRequest,
): Promise<Hex> {
  const { address, typedData, idempotencyKey } = request
  const body = { ...typedData, types: { EIP712Domain: getTypesForEIP712Domain(typedData), ...typedData.types } }
  const asked = { path: `${accountPath(address)}/sign/typed-data`, write: { body, idempotencyKey } }
  const answer = await callCdp(settings, credentials, asked, z.object({ signature: z.string() }))
  // It throws on numbers that are no point of the curve.
  const signature = await verify(answer.signature, request).catch(() => undefined)
  if (!signature) throw cdpFault('cdp_wrong_signature')
  return signature
}
