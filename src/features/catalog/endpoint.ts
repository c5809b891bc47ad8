import type { NetworkId } from '@/chains/networks'
import { MAX_MICROS } from '@/core/money'
import { toStorable } from '@/core/text'
import type { Seller, SellerEndpoint } from '@/generated/prisma/client'
import type { Split } from '@/policy/spend'
import { isJsonObject } from '@/rails/paid-request/messages/json'
import { isPayableOffer, type PayableSellerOffer, type SellerOffer } from '@/rails/paid-request/messages/offers'
import type { Pins } from './schemas'

const MAX_DESCRIPTION_CHARACTERS = 500
const MAX_OFFERS_PER_ENDPOINT = 20

export type SellerPayee = { network: NetworkId; payTo: string }
export type StoredOffer = SellerPayee & {
  amountMicros: string
  mpp?: { token: string; sponsored: boolean; splits: Pick<Split, keyof Split>[] }
}

/** The columns that say what an endpoint sells. */
export interface Terms {
  description: string
  offers: StoredOffer[]
  cheapestMicros: bigint
}

function toStoredOffer(offer: PayableSellerOffer): StoredOffer {
  const stored = { network: offer.network.id, payTo: offer.payTo, amountMicros: String(offer.amountMicros) }
  if (offer.protocol !== 'mpp') return stored
  const splits = offer.splits.map(({ payTo, amountMicros }) => ({ payTo, amountMicros: String(amountMicros) }))
  return { ...stored, mpp: { token: offer.token.address, sponsored: offer.sponsored, splits } }
}

/** Turns a seller's offers into what the catalog stores. Undefined if none of them can be paid. */
export function toTerms(offers: SellerOffer[], description: string): Terms | undefined {
  const payable = offers
    .filter(isPayableOffer)
    .filter(({ amountMicros }) => amountMicros <= MAX_MICROS)
    .sort((one, other) => Number(one.amountMicros - other.amountMicros))
    .slice(0, MAX_OFFERS_PER_ENDPOINT)
  if (!payable[0]) return undefined
  return {
    description: toStorable(description, MAX_DESCRIPTION_CHARACTERS),
    offers: payable.map(toStoredOffer),
    cheapestMicros: payable[0].amountMicros,
  }
}

export function offersOf({ offers }: Pick<SellerEndpoint, 'offers'>): StoredOffer[] {
  return offers as StoredOffer[]
}

export type Confirmable = Pick<SellerEndpoint, 'offers' | 'confirmedAt'>

/** The payees in the seller's own 402s, including recipients of splits. What a directory lists does not count. */
export function offeredPayees(endpoints: Confirmable[]): SellerPayee[] {
  const offers = endpoints.filter(({ confirmedAt }) => confirmedAt).flatMap(offersOf)
  const payees = offers.flatMap(({ network, mpp, ...offer }) =>
    [offer, ...(mpp?.splits ?? [])].map(({ payTo }) => ({ network, payTo })),
  )
  return [...new Map(payees.map((payee) => [payee.network + payee.payTo, payee])).values()]
}

export function pinsOf({ payTo }: Seller): Pins {
  return payTo as Pins
}

/** The payees that the seller asks for, and that its pinned addresses would deny. */
export function changedPayees(seller: Seller, endpoints: Confirmable[]): SellerPayee[] {
  return offeredPayees(endpoints).filter(({ network, payTo }) => pinsOf(seller)[network]?.includes(payTo) === false)
}

/** The first non-empty `description` among objects that a seller or a directory sent. */
export function firstDescription(objects: unknown[]): string {
  const texts = objects.filter(isJsonObject).map(({ description }) => description)
  return texts.find((text): text is string => typeof text === 'string' && text !== '') ?? ''
}
