import { type Fault, fault } from '@/core/errors'
import { MAX_CHALLENGE_BYTES, MAX_CHALLENGE_DEPTH } from '@/core/limits'
import { isJsonObject, type JsonObject } from '../../paid-request/messages/json'
import type { Challenge, Prose } from './challenge'
import { readOffer } from './read-offer'

/** More than the largest challenge has room for, if they are payable. */
const MAX_OFFERS = 1000

export function invalidChallenge(problem: string): Fault {
  return fault('invalid', 'invalid_challenge', `The seller's challenge ${problem}.`)
}

export function challengeTooLarge(): Fault {
  return invalidChallenge(`is larger than the limit of ${MAX_CHALLENGE_BYTES / 1024} KB`)
}

/**
 * Reads a decoded x402 challenge of either version. One bad offer does not spoil the others.
 * It runs for every decision, and must echo what it does not know, so it reads by hand and not by schema.
 */
export function readChallenge(json: unknown): Challenge {
  if (!isJsonObject(json)) throw invalidChallenge('is not a JSON object')
  const { x402Version: version, accepts, resource, extensions } = json
  const prose: Prose = { texts: [], schemaTexts: [] }
  // Serializing costs more than all the rest, so it is left for a challenge that may be too large.
  const mayBeTooLarge = survey(json, prose) > MAX_CHALLENGE_BYTES
  if (mayBeTooLarge && Buffer.byteLength(JSON.stringify(json)) > MAX_CHALLENGE_BYTES) throw challengeTooLarge()
  if (version !== 1 && version !== 2) throw invalidChallenge('has no x402Version of 1 or 2')
  if (!Array.isArray(accepts)) throw invalidChallenge('has no list of offers in "accepts"')
  if (accepts.length > MAX_OFFERS) throw invalidChallenge(`has more than the limit of ${MAX_OFFERS} offers`)

  const offers = accepts.map((raw, index) => readOffer(raw, index, resource))
  return { version, offers, ...prose, resource, extensions }
}

const MOST_BYTES_PER_CHARACTER = 6
const MOST_BYTES_PER_SCALAR = 32

/** The keys under which sellers and directories describe a request's parameters or an answer's fields. */
const SCHEMA_KEYS = new Set(
  'schema inputSchema outputSchema properties parameters queryParams pathParams bodyFields headerFields'.split(' '),
)

/** Checks the depth, collects the seller's prose, and returns a size that the JSON cannot exceed. */
export function survey(value: unknown, prose: Prose, depth = 1, isProse = false, inSchema = false): number {
  if (typeof value === 'string') {
    if (isProse && value) prose[inSchema ? 'schemaTexts' : 'texts'].push(value)
    return MOST_BYTES_PER_SCALAR + value.length * MOST_BYTES_PER_CHARACTER
  }
  if (typeof value !== 'object' || value === null) return MOST_BYTES_PER_SCALAR
  if (depth > MAX_CHALLENGE_DEPTH)
    throw invalidChallenge(`is nested deeper than the limit of ${MAX_CHALLENGE_DEPTH} levels`)

  let mostBytes = MOST_BYTES_PER_SCALAR
  if (Array.isArray(value)) {
    for (const item of value) mostBytes += survey(item, prose, depth + 1, isProse, inSchema)
    return mostBytes
  }
  for (const key in value) {
    const holdsProse = isProse || key === 'description' || (depth === 1 && key === 'error')
    const holdsSchema = inSchema || (!isProse && SCHEMA_KEYS.has(key))
    mostBytes += key.length * MOST_BYTES_PER_CHARACTER
    mostBytes += survey((value as JsonObject)[key], prose, depth + 1, holdsProse, holdsSchema)
  }
  return mostBytes
}
