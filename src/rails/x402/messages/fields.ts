import type { Hex } from 'viem'
import { z } from 'zod'

// What x402's and MPP's messages spell alike.

/** A `uint256` in decimal. */
export const uintSchema = z.string().regex(/^(?:0|[1-9]\d{0,77})$/)

/** A nonce, a memo or a transaction's hash, in either case. */
export const bytes32Schema = z.custom<Hex>((text) => typeof text === 'string' && /^0x[0-9a-f]{64}$/i.test(text))
