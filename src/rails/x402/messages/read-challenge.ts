import { isPayableAddress } from '@/chains/addresses'
import { type Address, findX402Network, type X402Network } from '@/chains/networks'
import { type Fault, fault } from '@/core/errors'
import { MAX_CHALLENGE_BYTES, MAX_CHALLENGE_DEPTH, MAX_VALIDITY_SECONDS, MIN_VALIDITY_SECONDS } from '@/core/limits'
import { isJsonObject, type JsonObject } from '../../paid-request/messages/json'
import type { Challenge, OfferError, Prose, X402Offer } from './challenge'

/** More payable offers than this would not fit in the largest challenge. */
const MAX_OFFERS = 1000

export function invalidChallenge(detail: string): Fault {
  return fault('invalid', 'invalid_challenge', `The seller's challenge ${detail}.`)
}

export function challengeTooLarge(): Fault {
  return invalidChallenge(`is larger than the limit of ${MAX_CHALLENGE_BYTES / 1024} KB`)
}

/**
 * Reads a decoded x402 challenge of either version. One bad offer does not spoil the others.
 * This uses no schema, because it runs for every decision and unknown fields must be kept for the payment to echo.
 */
export function readChallenge(json: unknown): Challenge {
  if (!isJsonObject(json)) throw invalidChallenge('is not a JSON object')
  const { x402Version: version, accepts, resource, extensions } = json
  const prose: Prose = { texts: [], schemaTexts: [] }
  // Serializing is the slowest step, so the exact size is measured only if the estimate is over the limit.
  const mayBeTooLarge = scanChallenge(json, prose) > MAX_CHALLENGE_BYTES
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

/** Checks a challenge's depth, collects the seller's prose into `prose`, and returns an upper bound on its size. */
export function scanChallenge(value: unknown, prose: Prose, depth = 1, isProse = false, inSchema = false): number {
  if (typeof value === 'string') {
    if (isProse && value) prose[inSchema ? 'schemaTexts' : 'texts'].push(value)
    return MOST_BYTES_PER_SCALAR + value.length * MOST_BYTES_PER_CHARACTER
  }
  if (typeof value !== 'object' || value === null) return MOST_BYTES_PER_SCALAR
  if (depth > MAX_CHALLENGE_DEPTH)
    throw invalidChallenge(`is nested deeper than the limit of ${MAX_CHALLENGE_DEPTH} levels`)

  let mostBytes = MOST_BYTES_PER_SCALAR
  if (Array.isArray(value)) {
    for (const item of value) mostBytes += scanChallenge(item, prose, depth + 1, isProse, inSchema)
    return mostBytes
  }
  for (const key in value) {
    const holdsProse = isProse || key === 'description' || (depth === 1 && key === 'error')
    const holdsSchema = inSchema || (!isProse && SCHEMA_KEYS.has(key))
    mostBytes += key.length * MOST_BYTES_PER_CHARACTER
    mostBytes += scanChallenge((value as JsonObject)[key], prose, depth + 1, holdsProse, holdsSchema)
  }
  return mostBytes
}

const MAX_UINT256 = 2n ** 256n - 1n

export function readOffer(raw: unknown, index: number, challengeResource: unknown): X402Offer {
  if (!isJsonObject(raw)) {
    const validitySeconds = MIN_VALIDITY_SECONDS
    return { protocol: 'x402', index, raw, errors: ['malformed_offer'], validitySeconds, resources: [] }
  }
  const extra = isJsonObject(raw.extra) ? raw.extra : {}
  const network = typeof raw.network === 'string' ? findX402Network(raw.network) : undefined
  const inUsdc = network !== undefined && isUsdc(raw.asset, network)
  const amount = readAmount(raw)
  const payTo = readPayTo(raw.payTo)
  const flow = extra.paymentFlow ?? 'authorization'

  const errors: OfferError[] = []
  if (raw.scheme !== 'exact') errors.push('unsupported_scheme')
  if ((extra.assetTransferMethod ?? 'eip3009') !== 'eip3009') errors.push('unsupported_transfer_method')
  if (flow !== 'authorization' && flow !== 'upfront') errors.push('unsupported_payment_flow')
  if (!network) errors.push('network_not_allowed')
  if (network && !inUsdc) errors.push('asset_not_allowed')
  if (amount === undefined) errors.push('invalid_amount')
  // An unknown network may have another form of address, so its `payTo` is not judged.
  if (network && !payTo) errors.push('invalid_pay_to')
  if (inUsdc && namesForeignDomain(extra, network)) errors.push('foreign_domain')

  return {
    protocol: 'x402',
    index,
    raw,
    errors,
    network,
    amountMicros: inUsdc ? amount : undefined,
    payTo,
    isUpfront: flow === 'upfront' || undefined,
    validitySeconds: readValiditySeconds(raw.maxTimeoutSeconds),
    resources: [urlOf(challengeResource), urlOf(raw.resource)].filter((url) => url !== undefined),
  }
}

/** Recognizes USDC by its address or its CAIP-19 name, and never by its symbol, which any token can take. */
function isUsdc(asset: unknown, { id, usdc }: X402Network): boolean {
  if (asset === usdc.address) return true
  const address = usdc.address.toLowerCase()
  return typeof asset === 'string' && [address, `${id}/erc20:${address}`].includes(asset.toLowerCase())
}

function readAmount({ amount, maxAmountRequired }: JsonObject): bigint | undefined {
  const units = readBaseUnits(amount ?? maxAmountRequired)
  const hasBoth = amount != null && maxAmountRequired != null
  return hasBoth && readBaseUnits(maxAmountRequired) !== units ? undefined : units
}

export function readBaseUnits(value: unknown): bigint | undefined {
  const digits = Number.isSafeInteger(value) ? String(value) : value
  if (typeof digits !== 'string' || !/^\d{1,78}$/.test(digits)) return undefined
  const units = BigInt(digits)
  return units > 0n && units <= MAX_UINT256 ? units : undefined
}

export function readPayTo(payTo: unknown): Address | undefined {
  return typeof payTo === 'string' && isPayableAddress(payTo) ? (payTo.toLowerCase() as Address) : undefined
}

/**
 * Whether an offer names an EIP-712 domain other than USDC's, in `extra` or in an object that some sellers nest there.
 */
function namesForeignDomain(extra: JsonObject, { chainId, usdc }: X402Network): boolean {
  const nested = isJsonObject(extra.eip712) ? extra.eip712 : {}
  return [extra, extra.domain, nested, nested.domain].some(
    (domain) =>
      isJsonObject(domain) &&
      (differs(domain.name, usdc.name) ||
        differs(domain.version, usdc.version) ||
        differs(domain.chainId, String(chainId)) ||
        differsAsAddress(domain.verifyingContract, usdc.address) ||
        domain.salt != null),
  )
}

function differs(named: unknown, pinned: string): boolean {
  return named != null && (typeof named === 'number' ? String(named) : named) !== pinned
}

function differsAsAddress(named: unknown, pinned: Address): boolean {
  return named != null && (typeof named !== 'string' || named.toLowerCase() !== pinned.toLowerCase())
}

/** An offer without a timeout gets the longest validity, which is also the official seller's default. */
function readValiditySeconds(timeout: unknown): number {
  const seconds = typeof timeout === 'string' ? Number.parseFloat(timeout) : timeout
  if (typeof seconds !== 'number' || Number.isNaN(seconds)) return MAX_VALIDITY_SECONDS
  return Math.min(Math.max(Math.floor(seconds), MIN_VALIDITY_SECONDS), MAX_VALIDITY_SECONDS)
}

function urlOf(resource: unknown): string | undefined {
  const url = isJsonObject(resource) ? resource.url : resource
  return typeof url === 'string' ? url : undefined
}
