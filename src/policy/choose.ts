import type { DenialCode } from '@/core/reasons'
import type { Decision } from './decision'
import type { Spend } from './spend'

export interface Judged {
  spend: Spend
  decision: Decision
  /** The wallet's balance in the offer's token, if known. */
  balanceMicros?: bigint
}

const UNPAYABLE: DenialCode[] = ['network_not_allowed', 'asset_not_allowed', 'invalid_amount']

/** Lower is better. Among offers that cannot be paid, one whose denial names a cause says the most. */
function rankOf({ decision }: Judged): number {
  if (decision.outcome === 'allow') return 0
  if (decision.outcome === 'hold') return decision.mandateId ? 1 : 2
  const codes = decision.denials.map(({ code }) => code)
  // A denial under a method that the agent may use is more informative than one under a method that it may not.
  const least = codes.includes('method_not_allowed') ? 6 : 3
  if (codes.includes('no_payable_offer')) return least + 2
  return codes.some((code) => UNPAYABLE.includes(code)) ? least + 1 : least
}

function isUnfunded({ spend, balanceMicros }: Judged): boolean {
  return balanceMicros !== undefined && balanceMicros < spend.reserveMicros
}

function isBetter(one: Judged, other: Judged): boolean {
  if (rankOf(one) !== rankOf(other)) return rankOf(one) < rankOf(other)
  const [price, otherPrice] = [one.spend.reserveMicros, other.spend.reserveMicros]
  if (price > 0n !== otherPrice > 0n) return price > 0n
  if (one.spend.money !== other.spend.money) return one.spend.money === 'test'
  if (isUnfunded(one) !== isUnfunded(other)) return isUnfunded(other)
  if (one.spend.isUpfront !== other.spend.isUpfront) return !one.spend.isUpfront
  return price < otherPrice
}

/**
 * Allowed before covered before held before denied. Then test money, then funded, then paid after the work, then the
 * cheapest, then the seller's order.
 */
export function choose<T extends Judged>(offers: T[]): T {
  return offers.reduce((best, offer) => (isBetter(offer, best) ? offer : best))
}
