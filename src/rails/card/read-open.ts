import { systemCaller } from '@/core/caller'
import { addMs, DAY_MS } from '@/core/time'
import { voidCard } from './answers'
import { PAGE_SIZE, tryToTake, type Turn } from './read-new'
import { authorizationSchema } from './schemas'
import { takeAuthorization } from './take-event'

/** Reads by id that may end no payment in one turn. Each lengthens the pause before the next. */
const MOST_UNPAID_READS = 4
/** Stripe shows an authorization within seconds. This leaves time for an outage of its own, and for a person who tries events by hand. */
const UNKNOWN_FOR_MS = DAY_MS

interface Open {
  paymentId: string
  stripeId: string
  cardId: string
  agentId: string
  createdAt: Date
}

/** Stripe's lists do not show what changed. So the pending authorizations are listed, and ours that have left are read by id. */
export async function readOpen(turn: Turn, afterPaymentId: string): Promise<void> {
  const { services, organizationId, money } = turn
  const all = await services.db.$queryRaw<Open[]>`
    SELECT p.id AS "paymentId", r.stripe_id AS "stripeId", r.card_id AS "cardId", r.agent_id AS "agentId",
      p.created_at AS "createdAt"
    FROM payments p JOIN card_records r ON r.payment_id = p.id
    WHERE p.organization_id = ${organizationId} AND p.closed_at IS NULL AND p.wallet_address IS NULL
      AND p.money::text = ${money}
    ORDER BY p.id <= ${afterPaymentId}, p.id`
  if (all.length === 0) return
  const unlisted = new Map(all.map((open) => [open.stripeId, open]))
  const { issuing } = await turn.stripe()
  turn.unpaidReads++
  for await (const found of issuing.authorizations.list({ status: 'pending', limit: PAGE_SIZE }))
    if (unlisted.delete(found.id))
      await tryToTake(turn, () => takeAuthorization(turn, authorizationSchema.parse(found)))

  const stopAt = turn.unpaidReads + MOST_UNPAID_READS
  let lastId = afterPaymentId
  try {
    for (const open of unlisted.values()) {
      if (turn.unpaidReads >= stopAt) break
      lastId = open.paymentId
      const before = turn.unpaidReads
      await tryToTake(turn, () => readOne(turn, open))
      // A payment ends once, so the read that ended it does not recur.
      if (await services.db.payment.count({ where: { id: lastId, closedAt: { not: null } } })) turn.unpaidReads = before
    }
  } finally {
    // After a failure too, so that one which always fails cannot take every turn.
    await services.db.cardCursor.update({ where: { organizationId }, data: { afterPaymentId: lastId } })
  }
}

/** Undefined only where Stripe says that there is no such thing. Any other failure proves nothing. */
function unlessMissing<Found>(reading: Promise<Found>): Promise<Found | undefined> {
  return reading.catch((error: { statusCode?: number; code?: string }) => {
    if (error.statusCode === 404 && error.code === 'resource_missing') return undefined
    throw error as Error
  })
}

async function readOne(source: Turn, open: Open): Promise<void> {
  const { services, organizationId } = source
  const { issuing } = await source.stripe()
  source.unpaidReads++
  const found = await unlessMissing(issuing.authorizations.retrieve(open.stripeId))
  if (found) return takeAuthorization(source, authorizationSchema.parse(found))
  if (addMs(open.createdAt, UNKNOWN_FOR_MS) > (await services.ledger.now())) return
  source.unpaidReads++
  // The key of another account knows none of our authorizations, and none of our cards either.
  const card = await unlessMissing(issuing.cards.retrieve(open.cardId))
  if (card?.id !== open.cardId) return
  await services.ledger.submit(voidCard(systemCaller({ organizationId, agentId: open.agentId }), open))
}
