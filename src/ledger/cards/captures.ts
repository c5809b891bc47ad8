import { leftUnder } from '@/core/money'
import type { CardCapture } from '@/generated/prisma/client'
import type { CardRecordRow } from '../books/tables'
import { standingOf } from './card-state'

/** A record's captures from the earliest, which is the first to use up what we approved. */
export function capturesOf({ organizationId, paymentId, state }: CardRecordRow, now: Date): CardCapture[] {
  const captures = Object.entries(state.captures)
  if (!paymentId || captures.length === 0) return []
  const { totalMicros, unapprovedMicros } = standingOf(state)
  let approvedMicros = totalMicros - unapprovedMicros
  return captures
    .map(([stripeId, micros]) => ({
      stripeId,
      amountMicros: BigInt(micros),
      capturedAt: new Date(state.capturedAt?.[stripeId] ?? now),
    }))
    .sort((one, other) => +one.capturedAt - +other.capturedAt || (one.stripeId < other.stripeId ? -1 : 1))
    .map((capture) => {
      const unapprovedMicros = leftUnder(capture.amountMicros, approvedMicros)
      approvedMicros = leftUnder(approvedMicros, capture.amountMicros)
      return { ...capture, organizationId, paymentId, unapprovedMicros, updatedAt: now }
    })
}
