import { maxFeeOf } from '@/rails/mpp/messages/terms'
import { feeTermsFor } from '@/rails/mpp/messages/to-terms'

/** What an MPP payment with this many splits reserves for its fee, in micro-USD. */
export function maxFeeWith(splitCount = 0) {
  const splits = Array.from({ length: splitCount }, () => ({ payTo: '0x' as const, amountMicros: 1n }))
  return maxFeeOf(feeTermsFor({ splits, sponsored: false }))
}
