import { unescape } from 'node:querystring'
import type { Hex } from 'viem'
import { z } from 'zod'

export type JsonObject = Record<string, unknown>

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Returns undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** The form of every x402 header: JSON in standard base64. */
export function encodeHeader(json: unknown): string {
  return Buffer.from(JSON.stringify(json)).toString('base64')
}

/** Decodes base64 JSON, and also what sellers send instead: plain JSON, quotes, percent-encoding, a doubled header. */
export function decodeHeader(header: string): unknown {
  const text = header.includes('%') && !header.startsWith('{') ? unescape(header) : header
  if (text.startsWith('{')) return parseJson(text)
  // Node's base64 decoder skips quotes, and also takes the URL-safe alphabet.
  const copies = new Set(text.split(',').map((copy) => copy.trim()))
  const [only = ''] = copies
  return copies.size === 1 ? parseJson(new TextDecoder().decode(Buffer.from(only, 'base64'))) : undefined
}

/** A `uint256` in decimal. */
export const uintSchema = z.string().regex(/^(?:0|[1-9]\d{0,77})$/)

/** A nonce, a memo or a transaction's hash, in either case. */
export const bytes32Schema = z.custom<Hex>((text) => typeof text === 'string' && /^0x[0-9a-f]{64}$/i.test(text))
