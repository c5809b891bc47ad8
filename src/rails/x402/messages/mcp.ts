import type { HttpHeaders } from '@/http/response'
import { encodeHeader, isJsonObject, type JsonObject, parseJson } from '../../paid-request/messages/json'
import { CHALLENGE_HEADERS, SETTLEMENT_HEADERS } from './challenge'

// x402 inside MCP's messages. Each part is read into the header that carries it in HTTP.

export const X402_PAYMENT_KEY = 'x402/payment'
const SETTLEMENT_KEY = 'x402/payment-response'

/** The challenge of a tool's error, or of the JSON-RPC error that servers of x402's first version send. */
export function readMcpChallenge({ result, error }: JsonObject): HttpHeaders | undefined {
  const { isError, structuredContent, content, _meta } = isJsonObject(result) ? result : {}
  const [first] = Array.isArray(content) ? (content as unknown[]) : []
  const text = isError === true && isJsonObject(first) && typeof first.text === 'string' ? first.text : ''
  const places = [
    isError === true && structuredContent,
    parseJson(text),
    isError === true && isJsonObject(_meta) && _meta['x402/error'],
    isJsonObject(error) && error.data,
    isJsonObject(error) && isJsonObject(error.data) && error.data.x402,
  ]
  const challenge = places.find((found) => isJsonObject(found) && 'x402Version' in found && 'accepts' in found)
  return challenge ? { [CHALLENGE_HEADERS[0]]: encodeHeader(challenge) } : undefined
}

export function readMcpSettlement({ result }: JsonObject): HttpHeaders | undefined {
  const settlement = isJsonObject(result) && isJsonObject(result._meta) ? result._meta[SETTLEMENT_KEY] : undefined
  if (!isJsonObject(settlement)) return undefined
  // The header reaches the caller, so only these short fields go into it.
  const { success, transaction, network, payer, errorReason } = settlement
  const header = encodeHeader({ success, transaction, network, payer, errorReason })
  return header.length <= 2000 ? { [SETTLEMENT_HEADERS[2]]: header } : undefined
}
