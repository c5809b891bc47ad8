import type Stripe from 'stripe'
import { SECOND_MS } from '@/core/time'
import type { Settings } from '@/platform/settings'

const TIMEOUT_MS = 10 * SECOND_MS

/** The package is large, and an installation without Stripe never needs it. */
export async function loadStripe(): Promise<typeof Stripe> {
  return (await import('stripe')).default
}

/** It does not retry: whether a call may be repeated is for its caller to know. */
export async function stripeClient(
  { stripeOrigin }: Pick<Settings, 'stripeOrigin'>,
  { apiKey }: { apiKey: string },
): Promise<Stripe> {
  const { protocol, hostname, port } = new URL(stripeOrigin)
  const isPlain = protocol === 'http:'
  return new (await loadStripe())(apiKey, {
    protocol: isPlain ? 'http' : 'https',
    host: hostname.replace(/^\[|\]$/g, ''),
    port: port || (isPlain ? 80 : 443),
    timeout: TIMEOUT_MS,
    maxNetworkRetries: 0,
    telemetry: false,
  })
}
