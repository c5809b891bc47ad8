/** What only some rails know of a payment. Each is null where its rail does not. */
export interface RailFacts {
  merchantCategory: string | null
  merchantCategoryCode: string | null
  merchantCountry: string | null
  /** The Stripe charge that is refunded. */
  charge: string | null
}

export function toRailFacts(known: Partial<RailFacts> = {}): RailFacts {
  return {
    merchantCategory: known.merchantCategory ?? null,
    merchantCategoryCode: known.merchantCategoryCode ?? null,
    merchantCountry: known.merchantCountry ?? null,
    charge: known.charge ?? null,
  }
}
