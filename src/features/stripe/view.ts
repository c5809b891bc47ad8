import type { MoneyKind } from '@/core/money'
import type { StripeConnection as StoredConnection } from '@/generated/prisma/client'
import type { Settings } from '@/platform/settings'
import { type StripeConnection, unsealConnection } from '@/rails/stripe/connection'
import type { EventRefusal } from '@/rails/stripe/events'
import { isoOrNull } from '../procedures/view'

export interface LastEvents {
  lastRealTimeEventAt: string | null
  lastOrdinaryEventAt: string | null
  /** The last event that was refused, unless both endpoints have delivered a signed one since. */
  lastRefusal: { cause: EventRefusal; at: string } | null
}

export interface ConnectionView extends LastEvents {
  money: MoneyKind
  keyHint: string
  isRestricted: boolean
  webhookSecretHints: string[]
  connectedAt: string
}

/** As Stripe's dashboard shows a secret: its kind and its last four characters. */
function hintOf(secret: string): string {
  return `${/^(?:[rs]k_[a-z]+|whsec)_/.exec(secret)?.[0] ?? ''}…${secret.slice(-4)}`
}

export const isRestricted = (apiKey: string): boolean => apiKey.startsWith('rk_')

export function lastEventsOf(stored: StoredConnection): LastEvents {
  const { lastRefusal: cause, lastRefusalAt: at } = stored
  const isUnresolved =
    at && [stored.lastRealTimeEventAt, stored.lastOrdinaryEventAt].some((signedAt) => !signedAt || signedAt < at)
  return {
    lastRefusal: isUnresolved ? { cause: cause as EventRefusal, at: at.toISOString() } : null,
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
