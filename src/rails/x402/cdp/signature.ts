import { parseSignature, recoverTypedDataAddress, serializeSignature, toHex, type TypedDataDefinition } from 'viem'
import type { Hex } from '@/chains/networks'

// Loaded only when it is needed, so that a server without CDP wallets never loads viem.

export { getAddress, getTypesForEIP712Domain } from 'viem'

export const CURVE_ORDER = 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141n

/** Of a signature's equivalent encodings, USDC accepts only the one with the lower `s` and a `v` of 27 or 28. */
function toCanonical(signature: Hex): Hex {
  const { r, s, yParity } = parseSignature(signature)
  if (BigInt(s) <= CURVE_ORDER / 2n) return serializeSignature({ r, s, yParity })
  return serializeSignature({ r, s: toHex(CURVE_ORDER - BigInt(s), { size: 32 }), yParity: 1 - yParity })
}

/** The signature as USDC takes it, if it is this address's over exactly this data. */
export async function verifySignature(given: string, address: string, typedData: object): Promise<Hex | undefined> {
  if (!/^0x[0-9a-f]{130}$/i.test(given)) return undefined
  try {
    const signature = toCanonical(given as Hex)
    const signer = await recoverTypedDataAddress({ ...(typedData as TypedDataDefinition), signature })
    return signer.toLowerCase() === address.toLowerCase() ? signature : undefined
  } catch {
    // Its numbers are no point of the curve.
    return undefined
  }
}
