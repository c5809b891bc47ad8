import { unescape } from 'node:querystring'

export type JsonObject = Record<string, unknown>

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Undefined for what is not JSON. */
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

/** Also reads what sellers send in its place: plain JSON, quotes, percent-encoding, and a header sent twice. */
export function decodeHeader(header: string): unknown {
  const text = header.includes('%') && !header.startsWith('{') ? unescape(header) : header
  if (text.startsWith('{')) return parseJson(text)
  // A decoder of base64 skips quotes, and takes either alphabet.
  const copies = new Set(text.split(',').map((copy) => copy.trim()))
  const [only = ''] = copies
  return copies.size === 1 ? parseJson(new TextDecoder().decode(Buffer.from(only, 'base64'))) : undefined
}
