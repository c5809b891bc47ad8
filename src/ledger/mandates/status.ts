import type { Mandate, MandateStatus } from '@/generated/prisma/client'

/** Those that time can still end. */
export const LIVE_MANDATE_STATUSES: MandateStatus[] = ['pending', 'active', 'exhausted']

/** Readers compare the time themselves, since an expiry is written down only some time after it. */
export function mandateStatusAt(
  { status, expiresAt }: Pick<Mandate, 'status' | 'expiresAt'>,
  now: Date,
): MandateStatus {
  return LIVE_MANDATE_STATUSES.includes(status) && expiresAt <= now ? 'expired' : status
}
