import { LRUCache } from 'lru-cache'
import type Stripe from 'stripe'
import { MINUTE_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import type { Settings } from '@/platform/settings'
import type { StoredConnection } from './connection'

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

/** Why the webhook rejected an event. */
export type EventErrorCode = 'bad_signature' | 'wrong_time' | 'thin_event'

const ENDPOINT_COLUMNS = { realTime: 'lastRealTimeEventAt', ordinary: 'lastOrdinaryEventAt' } as const

/** Records a signed event or an error for the set-up check, in the background and at most once a minute each. */
export function noteEvent(
  services: Services,
  { organizationId, encryptedSecrets }: StoredConnection,
  what: keyof typeof ENDPOINT_COLUMNS | EventErrorCode,
): void {
  const noted = services.once('stripe-events-noted', () => new LRUCache<string, true>({ max: 10_000, ttl: MINUTE_MS }))
  // With the secrets, since a change of them clears what was noted.
  const keyOf = (kind: string): string => `${kind} ${encryptedSecrets}`
  if (noted.has(keyOf(what))) return
  const isSigned = what === 'realTime' || what === 'ordinary'
  // Let the next signed event be recorded at once, to show that the error is over.
  if (!isSigned) for (const endpoint of Object.keys(ENDPOINT_COLUMNS)) noted.delete(keyOf(endpoint))
  noted.set(keyOf(what), true)
  const data = isSigned ? { [ENDPOINT_COLUMNS[what]]: new Date() } : { lastRefusal: what, lastRefusalAt: new Date() }
  services.db.stripeConnection
    .updateMany({ where: { organizationId, encryptedSecrets }, data })
    .catch((error: unknown) => services.log.warn({ err: error }, 'The time of a Stripe event could not be noted'))
}
