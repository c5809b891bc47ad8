import { LRUCache } from 'lru-cache'
import { SECOND_MS } from '@/core/time'
import { busy } from '@/ledger/command'
import type { Services } from '@/ledger/services'
import { createStrangersQueue, type InTurn } from '@/platform/strangers'
import { loadStripe } from '../stripe/client'
import { readStripeConnection, type StripeConnection } from '../stripe/connection'

const TOLERANCE_SECONDS = 300

/** An event as it came, from whoever it may be. */
export interface Delivery {
  organizationId: string
  body: Buffer
  signature: string
  arrivedAtMs: number
}

function secretsOf(services: Services): {
  lastKnown: LRUCache<string, string[]>
  reading: Map<string, Promise<string[]>>
  inTurn: InTurn
} {
  return services.once('stripe-webhook-secrets', () => ({
    lastKnown: new LRUCache<string, string[]>({ max: 10_000 }),
    reading: new Map<string, Promise<string[]>>(),
    inTurn: createStrangersQueue(),
  }))
}

/** Events that come together share one read, so a flood at one address takes one connection. */
function readSecrets(services: Services, organizationId: string): Promise<string[]> {
  const { lastKnown, reading, inTurn } = secretsOf(services)
  async function read(): Promise<string[]> {
    const find = (): Promise<StripeConnection | undefined> => readStripeConnection(services, organizationId)
    const connection = await (lastKnown.has(organizationId) ? find() : inTurn(find)).catch((cause: unknown) => {
      throw busy(cause)
    })
    // Made-up organizations must not push out the real ones.
    if (connection) lastKnown.set(organizationId, connection.webhookSecrets)
    else lastKnown.delete(organizationId)
    return connection?.webhookSecrets ?? []
  }
  const secrets = reading.get(organizationId) ?? read().finally(() => reading.delete(organizationId))
  reading.set(organizationId, secrets)
  return secrets
}

/** Stripe's own check accepts any time in the future, which would let a copy of the event be sent for ever. */
export function isTimely({ signature, arrivedAtMs }: Pick<Delivery, 'signature' | 'arrivedAtMs'>): boolean {
  const times = signature.split(',').filter((part) => part.startsWith('t='))
  const isNear = (part: string): boolean =>
    Math.abs(Number(part.slice(2)) - arrivedAtMs / SECOND_MS) <= TOLERANCE_SECONDS
  return times.length > 0 && times.every(isNear)
}

async function isSignedWith(secrets: string[], { body, signature, arrivedAtMs }: Delivery): Promise<boolean> {
  const { webhooks } = await loadStripe()
  return secrets.some((secret) => {
    try {
      return webhooks.signature?.verifyHeader(body, signature, secret, TOLERANCE_SECONDS, undefined, arrivedAtMs)
    } catch {
      return false
    }
  })
}

/** By the secrets that are stored now, so that one which was removed on any server changes nothing. */
export async function isGenuine(services: Services, delivery: Delivery): Promise<boolean> {
  return isSignedWith(await readSecrets(services, delivery.organizationId), delivery)
}

/** For when the database is out of reach. It only chooses between a 400 and a decline, which is all that a removed secret can get. */
export async function seemsForged(services: Services, delivery: Delivery): Promise<boolean> {
  const secrets = secretsOf(services).lastKnown.get(delivery.organizationId)
  return secrets !== undefined && !(await isSignedWith(secrets, delivery))
}
