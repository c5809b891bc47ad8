import { isPayableAddress } from '@/chains/addresses'
import { type Address, findX402Network, type X402Network } from '@/chains/networks'
import { MAX_VALIDITY_SECONDS, MIN_VALIDITY_SECONDS } from '@/core/limits'
import { isJsonObject, type JsonObject } from '../../paid-request/messages/json'
import type { X402Offer, OfferError } from './challenge'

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
  // Another network spells its addresses in another way, which is no fault of the offer's.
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

/** By its address, or by its CAIP-19 name. Never by a symbol, which any token can take. */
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

/** The domain's fields stand in `extra`. Some sellers repeat them in an object of their own. */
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

/** An offer without a timeout gets the longest, which is also the official seller's default. */
function readValiditySeconds(timeout: unknown): number {
  const seconds = typeof timeout === 'string' ? Number.parseFloat(timeout) : timeout
  if (typeof seconds !== 'number' || Number.isNaN(seconds)) return MAX_VALIDITY_SECONDS
  return Math.min(Math.max(Math.floor(seconds), MIN_VALIDITY_SECONDS), MAX_VALIDITY_SECONDS)
}

function urlOf(resource: unknown): string | undefined {
  const url = isJsonObject(resource) ? resource.url : resource
  return typeof url === 'string' ? url : undefined
}
