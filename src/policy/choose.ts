import type { DenialCode } from '@/core/reasons'
import type { Decision } from './decision'
import type { Spend } from './spend'

export interface Judged {
  spend: Spend
  decision: Decision
}

const UNPAYABLE: DenialCode[] = ['network_not_allowed', 'asset_not_allowed', 'invalid_amount']

/** Lower is better. Among offers that cannot be paid, one whose denial names a cause says the most. */
function standing({ decision }: Judged): number {
  if (decision.outcome === 'allow') return 0
  if (decision.outcome === 'hold') return decision.mandateId ? 1 : 2
  if (decision.denials.some(({ code }) => code === 'no_payable_offer')) return 5
  return decision.denials.some(({ code }) => UNPAYABLE.includes(code)) ? 4 : 3
}

function isBetter(one: Judged, other: Judged): boolean {
  if (standing(one) !== standing(other)) return standing(one) < standing(other)
  const [price, otherPrice] = [one.spend.reserveMicros, other.spend.reserveMicros]
  if (price > 0n !== otherPrice > 0n) return price > 0n
  if (one.spend.money !== other.spend.money) return one.spend.money === 'test'
  return price < otherPrice
}

/** Allowed before covered before held before denied, then test money, then the cheapest, then the seller's order. */
export function choose<T extends Judged>(offers: T[]): T {
  return offers.reduce((best, offer) => (isBetter(offer, best) ? offer : best))
}
