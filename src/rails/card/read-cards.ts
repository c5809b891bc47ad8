import { addMs, MINUTE_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { mayHurry } from '../stripe/catch-up'
import { stripeClient } from '../stripe/client'
import { readStripeConnection } from '../stripe/connection'
import { firstLinkedAt } from './links'
import { logUnread, readNew, type Turn } from './read-new'
import { readOpen } from './read-open'

// Stripe allows 500 reads for each transaction, and at least 10,000 a month. A read that no transaction pays for is
// followed by a pause, which keeps such reads under 7,500 a month and leaves the rest to refunds and people.
const PAUSE_PER_READ_MS = 6 * MINUTE_MS
const SHORTEST_PAUSE_MS = 15 * MINUTE_MS

interface Offer {
  organizationId: string
  encryptedSecrets: string
  isDue: boolean
}

/** Recovers missed events by reading Stripe's API. One organization's failure does not stop another's read. */
export async function readCards(services: Services): Promise<void> {
  const now = await services.ledger.now()
  const offers = await services.db.$queryRaw<Offer[]>`
    SELECT s.organization_id AS "organizationId", s.encrypted_secrets AS "encryptedSecrets",
      coalesce(c.next_read_at <= ${now}, true) AS "isDue"
    FROM stripe_connections s JOIN organizations o ON o.id = s.organization_id LEFT JOIN card_cursors c USING (organization_id)
    WHERE coalesce(c.next_read_at <= ${now}, true) OR c.read_until < o.restored_at`
  for (const candidate of offers) {
    const { organizationId, isDue } = candidate
    if (isDue || mayHurry(services, 'cards', candidate))
      await readCardsOf(services, organizationId, { onlyIfDue: isDue }).catch((error: unknown) =>
        logUnread({ services, organizationId }, error),
      )
  }
}

export async function readCardsOf(
  services: Services,
  organizationId: string,
  { onlyIfDue = false } = {},
): Promise<void> {
  const { cardCursor } = services.db
  const since = await firstLinkedAt(services, organizationId)
  const connection = since && (await readStripeConnection(services, organizationId))
  if (!since || !connection) return
  await cardCursor.createMany({ data: { organizationId, readUntil: since }, skipDuplicates: true })
  const now = await services.ledger.now()
  // Claimed first, since a slow job can overlap the next minute's on another server.
  const [cursor] = await cardCursor.updateManyAndReturn({
    where: { organizationId, ...(onlyIfDue && { OR: [{ nextReadAt: null }, { nextReadAt: { lte: now } }] }) },
    data: { nextReadAt: addMs(now, SHORTEST_PAUSE_MS) },
  })
  if (!cursor) return

  const stripe = await stripeClient(services.settings, connection)
  const { money } = connection
  const turn: Turn = { services, organizationId, money, stripe: () => Promise.resolve(stripe), unpaidReads: 0 }
  try {
    await readNew(turn, cursor.readUntil).catch((error: unknown) => logUnread(turn, error))
    await readOpen(turn, cursor.afterPaymentId)
  } finally {
    const pauseMs = turn.unpaidReads * PAUSE_PER_READ_MS
    if (pauseMs > SHORTEST_PAUSE_MS)
      await cardCursor.update({ where: { organizationId }, data: { nextReadAt: addMs(now, pauseMs) } })
  }
}
