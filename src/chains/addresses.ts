import { getAddress } from 'viem/utils'
import { z } from 'zod'
import { type Address, TOKENS } from './networks'

export function isAddress(text: string): boolean {
  return /^0x[0-9a-f]{40}$/i.test(text)
}

/**
 * Writes an address with its EIP-55 checksum, as wallets and explorers show it. Any other id stays as it is. viem keeps
 * the latest results, so an address that comes with every request is hashed once.
 */
export function withChecksum(id: string): string {
  return isAddress(id) ? getAddress(id.toLowerCase()) : id
}

/** An address in one case has no checksum, and so no bad one. */
export function hasBadChecksum(text: string): boolean {
  const digits = text.slice(2)
  return /[a-f]/.test(digits) && /[A-F]/.test(digits) && withChecksum(text).slice(2) !== digits
}

// Nobody holds the key to the lowest addresses (zero, precompiles, 0x…dead) or to the usual placeholders.
const UNOWNED_ADDRESS = /^0x(?:0{32}[0-9a-f]{8}|dead0{16}[0-9a-f]{20}|([0-9a-f])\1{39}(?<=[ef]))$/i

const TOKEN_ADDRESSES = new Set<string>(TOKENS.map(({ address }) => address))
/** The address of every token on Tempo starts so. */
const TEMPO_TOKEN_PREFIX = `0x20c0${'0'.repeat(20)}`

/** Money sent to a token's own contract is lost, also where that address is another network's token. */
export function isTokenAddress(address: string): boolean {
  const lowerCase = address.toLowerCase()
  return TOKEN_ADDRESSES.has(lowerCase) || lowerCase.startsWith(TEMPO_TOKEN_PREFIX)
}

export function isPayableAddress(address: string): boolean {
  return isAddress(address) && !UNOWNED_ADDRESS.test(address) && !isTokenAddress(address)
}

const BAD_CHECKSUM = 'has a wrong checksum, so a character of it is probably mistyped. Copy the address again'

/** Addresses are kept in lower case, so that they compare without case. */
export const addressSchema = z
  .string()
  .trim()
  .regex(/^0[xX][0-9a-fA-F]{40}$/, 'must be an address: 0x and 40 hexadecimal digits')
  .refine((address) => !hasBadChecksum(address), BAD_CHECKSUM)
  .transform((address) => address.toLowerCase() as Address)

export const payableAddressSchema = addressSchema
  .refine((address) => !isTokenAddress(address), { error: "must not be a token's own contract", abort: true })
  .refine(isPayableAddress, 'must not be a zero or burn address')

/** The error of a union that takes an address among other things, which would otherwise hide a wrong checksum. */
export function unlessBadChecksum(message: string): (issue: { input?: unknown }) => string {
  return ({ input }) => (typeof input === 'string' && hasBadChecksum(input.trim()) ? BAD_CHECKSUM : message)
}

/** An address, a merchant's network id, or a Stripe customer's id. */
export const payeeIdSchema = z.union(
  [
    addressSchema,
    z
      .string()
      .trim()
      .regex(/^(?!0x)[\w-]{1,64}$/i, { abort: true }),
  ],
  {
    error: unlessBadChecksum(
      "must be an address (0x and 40 hexadecimal digits), a merchant's network id or a Stripe customer's id",
    ),
  },
)
