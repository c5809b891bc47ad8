import type { Services } from '@/ledger/services'
import { stripeClient } from '../stripe/client'
import { readStripeConnection } from '../stripe/connection'
import { firstLinkedAt } from './links'
import { logUnread, readNew } from './read-new'
import { readOpen } from './read-open'

/** Mends the events that never came, by reading Stripe's API. One organization's trouble does not stop another's read. */
export async function readCards(services: Services): Promise<void> {
  for (const { organizationId } of await services.db.stripeConnection.findMany({ select: { organizationId: true } }))
    await readCardsOf(services, organizationId).catch((error: unknown) =>
      logUnread({ services, organizationId }, error),
    )
}

export async function readCardsOf(services: Services, organizationId: string): Promise<void> {
  const since = await firstLinkedAt(services, organizationId)
  const connection = since && (await readStripeConnection(services, organizationId))
  if (!since || !connection) return
  const stripe = await stripeClient(services.settings, connection)
  const source = { services, organizationId, money: connection.money, stripe: () => Promise.resolve(stripe) }
  await services.db.cardCursor.createMany({ data: { organizationId, readUntil: since }, skipDuplicates: true })
  const cursor = await services.db.cardCursor.findUniqueOrThrow({ where: { organizationId } })
  await readNew(source, cursor.readUntil).catch((error: unknown) => logUnread(source, error))
  await readOpen(source, cursor.afterPaymentId)
}
