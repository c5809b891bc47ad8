import type { TypedDataDomain } from 'viem'
import { z } from 'zod'
import type { Hex } from '@/chains/networks'
import type { Settings } from '@/platform/settings'
import { accountPath } from './accounts'
import { callCdp } from './call'
import type { CdpCredentials } from './connection'
import { cdpFault } from './errors'

export interface SigningRequest {
  address: string
  typedData: { domain: TypedDataDomain; types: object; primaryType: string; message: object }
  /** A version 4 UUID. */
  idempotencyKey: string
}

/** Has an account at CDP sign, and gives the signature only if it is that account's over exactly this data. */
export async function signTypedData(
  settings: Settings,
  credentials: CdpCredentials,
  request: SigningRequest,
): Promise<Hex> {
  const { address, typedData, idempotencyKey } = request
  const { getTypesForEIP712Domain, verifySignature } = await import('./signature')
  const body = { ...typedData, types: { EIP712Domain: getTypesForEIP712Domain(typedData), ...typedData.types } }
  const asked = { path: `${await accountPath(address)}/sign/typed-data`, write: { body, idempotencyKey } }
  const answer = await callCdp(settings, credentials, asked, z.object({ signature: z.string() }))
  const signature = await verifySignature(answer.signature, address, typedData)
  if (!signature) throw cdpFault('cdp_wrong_signature')
  return signature
}
