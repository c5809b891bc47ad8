import type { Address, Hex, X402Network } from '@/chains/networks'

/** An EIP-3009 authorization as x402 carries it: every field is a string. */
export interface Authorization {
  from: Address
  to: Address
  value: string
  validAfter: string
  validBefore: string
  nonce: Hex
}

const TYPES = {
  TransferWithAuthorization: [
    { name: 'from', type: 'address' },
    { name: 'to', type: 'address' },
    { name: 'value', type: 'uint256' },
    { name: 'validAfter', type: 'uint256' },
    { name: 'validBefore', type: 'uint256' },
    { name: 'nonce', type: 'bytes32' },
  ],
} as const

export interface TypedAuthorization {
  domain: { name: string; version: string; chainId: number; verifyingContract: Address }
  types: typeof TYPES
  primaryType: 'TransferWithAuthorization'
  message: Authorization
}

/** The EIP-712 data to sign, always under USDC's pinned domain. */
export function toTypedAuthorization({ chainId, usdc }: X402Network, message: Authorization): TypedAuthorization {
  return {
    domain: { name: usdc.name, version: usdc.version, chainId, verifyingContract: usdc.address },
    types: TYPES,
    primaryType: 'TransferWithAuthorization',
    message,
  }
}
