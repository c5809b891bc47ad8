import { MAX_CHALLENGE_BYTES } from '@/core/limits'
import { type HttpHeaders, readUpTo } from '@/http/response'
import { decodeHeader, isJsonObject, type JsonObject, parseJson } from '../../paid-request/messages/json'
import { CHALLENGE_HEADERS } from './challenge'
import { challengeTooLarge } from './read-challenge'

/** The keys under which frameworks wrap an error's payload. */
const WRAPPERS = ['paymentRequired', 'payment_required', 'x402', 'detail', 'error', 'data']
const MAX_WRAPPERS = 2

/**
 * Finds the x402 challenge in a 402 response's header, or else in its body. If neither holds one, returns whatever JSON
 * was found, so that `readChallenge` can say what is wrong with it.
 */
export async function decodeChallenge(headers: HttpHeaders, openBody: () => AsyncIterable<Buffer>): Promise<unknown> {
  const inHeader = decodeChallengeHeader(headers)
  const challenge = findChallenge(inHeader)
  if (challenge) return challenge
  const text = await readText(openBody())
  const inBody = parseJson(text) ?? decodeHeader(text.trim())
  return findChallenge(inBody) ?? inHeader ?? inBody
}

export function decodeChallengeHeader(headers: HttpHeaders): unknown {
  const header = CHALLENGE_HEADERS.map((name) => headers[name]).find(Boolean)
  if (!header) return undefined
  if (Buffer.byteLength(header, 'base64') > MAX_CHALLENGE_BYTES) throw challengeTooLarge()
  return decodeHeader(header)
}

/** Reads a body that should be short. Throws if the body is larger than the largest challenge. */
export async function readText(body: AsyncIterable<Buffer>): Promise<string> {
  const bytes = await readUpTo(body, MAX_CHALLENGE_BYTES)
  if (!bytes) throw challengeTooLarge()
  return new TextDecoder().decode(bytes)
}

/**
 * Finds the challenge in a seller's JSON, possibly wrapped. Undefined if there is none, or there are two that differ.
 */
function findChallenge(found: unknown, depth = 0): JsonObject | undefined {
  const json = typeof found === 'string' ? decodeHeader(found) : found
  if (!isJsonObject(json)) return undefined
  if (json.accepts !== undefined) return withUsualFields(json)
  const wrapped: JsonObject[] =
    depth < MAX_WRAPPERS ? WRAPPERS.flatMap((key) => [findChallenge(json[key], depth + 1)].filter(isJsonObject)) : []
  return new Set(wrapped.map((one) => JSON.stringify(one))).size === 1 ? wrapped[0] : undefined
}

function withUsualFields(json: JsonObject): JsonObject | undefined {
  const accepts: unknown = isJsonObject(json.accepts) ? [json.accepts] : json.accepts
  if (!Array.isArray(accepts)) return undefined
  const named = json.x402Version ?? impliedVersion(accepts)
  const x402Version = [1, 2].find((version) => named === version || named === String(version))
  return x402Version ? { ...json, x402Version, accepts } : undefined
}

/** Infers a missing `x402Version`: each version has its own field for the amount and its own form of network name. */
function impliedVersion(accepts: unknown[]): number | undefined {
  const versions = accepts.map((offer) => {
    if (!isJsonObject(offer) || typeof offer.network !== 'string') return undefined
    if (offer.network.includes(':')) return 'amount' in offer && !('maxAmountRequired' in offer) ? 2 : undefined
    return 'maxAmountRequired' in offer && !('amount' in offer) ? 1 : undefined
  })
  return new Set(versions).size === 1 ? versions[0] : undefined
}
