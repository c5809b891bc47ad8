import { LRUCache } from 'lru-cache'
import type Stripe from 'stripe'
import { MINUTE_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import type { Settings } from '@/platform/settings'

export const REAL_TIME_EVENT = 'issuing_authorization.request' satisfies Stripe.Event.Type

/** What the ordinary endpoint must be sent. */
export const ORDINARY_EVENTS: Stripe.Event.Type[] = [
  'issuing_authorization.created',
  'issuing_authorization.updated',
  'issuing_transaction.created',
  'issuing_transaction.updated',
  'refund.created',
  'refund.updated',
  'refund.failed',
]

export function webhookUrlOf({ publicUrl }: Pick<Settings, 'publicUrl'>, organizationId: string): string {
  return `${publicUrl}/api/webhooks/stripe/${organizationId}`
}

function recentlyNoted(services: Services): LRUCache<string, true> {
  return services.once('stripe-events-noted', () => new LRUCache<string, true>({ max: 10_000, ttl: MINUTE_MS }))
}

/** For the check of the set-up. Written at most once a minute, and nothing waits for it. */
export function noteSignedEvent(services: Services, organizationId: string, type: string): void {
  const column = type === REAL_TIME_EVENT ? 'lastRealTimeEventAt' : 'lastOrdinaryEventAt'
  const noted = recentlyNoted(services)
  if (noted.has(`${organizationId} ${column}`)) return
  noted.set(`${organizationId} ${column}`, true)
  services.db.stripeConnection
    .updateMany({ where: { organizationId }, data: { [column]: new Date() } })
    .catch((error: unknown) => services.log.warn({ err: error }, 'The time of a Stripe event could not be noted'))
}
