import { z } from 'zod'
import { MONEY_KINDS } from '@/core/money'
import type { StripeConnection as StoredConnection } from '@/generated/prisma/client'
import type { Settings } from '@/platform/settings'
import { type StripeConnection, unsealConnection } from '@/rails/stripe/connection'
import type { EventErrorCode } from '@/rails/stripe/events'
import { isoOrNull } from '../procedures/view'

export const lastEventsSchema = z.object({
  lastRealTimeEventAt: z.string().nullable(),
  lastOrdinaryEventAt: z.string().nullable(),
  lastRefusal: z
    .object({ cause: z.enum(['bad_signature', 'wrong_time', 'thin_event']), at: z.string() })
    .nullable()
    .describe('The last event that was rejected, unless both endpoints have delivered a valid one since'),
})
export type LastEvents = z.infer<typeof lastEventsSchema>

export const stripeConnectionSchema = lastEventsSchema.extend({
  money: z.enum(MONEY_KINDS),
  keyHint: z.string(),
  isRestricted: z.boolean(),
  webhookSecretHints: z.array(z.string()),
  connectedAt: z.string(),
})
export type ConnectionView = z.infer<typeof stripeConnectionSchema>

/** Shortens a secret as Stripe's dashboard does: to its prefix and its last four characters. */
function hintOf(secret: string): string {
  return `${/^(?:[rs]k_[a-z]+|whsec)_/.exec(secret)?.[0] ?? ''}…${secret.slice(-4)}`
}

export const isRestricted = (apiKey: string): boolean => apiKey.startsWith('rk_')

export function lastEventsOf(stored: StoredConnection): LastEvents {
  const { lastRefusal: cause, lastRefusalAt: at } = stored
  const isUnresolved =
    at && [stored.lastRealTimeEventAt, stored.lastOrdinaryEventAt].some((signedAt) => !signedAt || signedAt < at)
  return {
    lastRefusal: isUnresolved ? { cause: cause as EventErrorCode, at: at.toISOString() } : null,
    lastRealTimeEventAt: isoOrNull(stored.lastRealTimeEventAt),
    lastOrdinaryEventAt: isoOrNull(stored.lastOrdinaryEventAt),
  }
}

export function toConnectionView(settings: Settings, stored: StoredConnection): ConnectionView {
  const { apiKey, webhookSecrets, money, connectedAt } = unsealConnection(settings, stored)
  return {
    money,
    keyHint: hintOf(apiKey),
    isRestricted: isRestricted(apiKey),
    webhookSecretHints: webhookSecrets.map(hintOf),
    connectedAt: connectedAt.toISOString(),
    ...lastEventsOf(stored),
  }
}

/** Describes the connection for an audit event, without its secrets. */
export function describeConnection({
  apiKey,
  webhookSecrets,
  money,
}: Omit<StripeConnection, 'connectedAt' | 'organizationId'>): object {
  return { money, keyHint: hintOf(apiKey), webhookSecrets: webhookSecrets.length }
}
