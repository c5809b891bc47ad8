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

export function decodeHeader(header: string): unknown {
  return parseJson(Buffer.from(header, 'base64').toString())
}
