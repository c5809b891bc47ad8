import { addMs, DAY_MS } from '@/core/time'
import { voidCard } from '@/ledger/cards/withdraw-card'
import { tryToTake } from './read-new'
import { authorizationSchema } from './schemas'
import { type NewsSource, takeAuthorization } from './take-news'

/** Each is one call to Stripe, whose rate limit refunds need too. */
const OPEN_PER_TURN = 100
/** Stripe shows an authorization within seconds. This leaves time for an outage of its own, and for a person who tries events by hand. */
const UNKNOWN_FOR_MS = DAY_MS

interface Open {
  paymentId: string
  stripeId: string
  cardId: string
  agentId: string
  createdAt: Date
}

/** Stripe's lists do not show what changed, so each open authorization is read by its id, in turns. */
export async function readOpen(source: NewsSource, afterPaymentId: string): Promise<void> {
  const { services, organizationId, money } = source
  const turn = await services.db.$queryRaw<Open[]>`
    SELECT p.id AS "paymentId", r.stripe_id AS "stripeId", r.card_id AS "cardId", r.agent_id AS "agentId",
      p.created_at AS "createdAt"
    FROM payments p JOIN card_records r ON r.payment_id = p.id
    WHERE p.organization_id = ${organizationId} AND p.closed_at IS NULL AND p.wallet_address IS NULL
      AND p.money::text = ${money}
    ORDER BY p.id <= ${afterPaymentId}, p.id LIMIT ${OPEN_PER_TURN}`
  let lastId = afterPaymentId
  try {
    for (const open of turn) {
      lastId = open.paymentId
      await tryToTake(source, () => readOne(source, open))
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

async function readOne(source: NewsSource, open: Open): Promise<void> {
  const { services, organizationId } = source
  const { issuing } = await source.stripe()
  const found = await unlessMissing(issuing.authorizations.retrieve(open.stripeId))
  if (found) return takeAuthorization(source, authorizationSchema.parse(found))
  if (addMs(open.createdAt, UNKNOWN_FOR_MS) > (await services.ledger.now())) return
  // The key of another account knows none of our authorizations, and none of our cards either.
  const card = await unlessMissing(issuing.cards.retrieve(open.cardId))
  if (card?.id !== open.cardId) return
  await services.ledger.submit(voidCard({ organizationId, agentId: open.agentId, sourceAddress: '' }, open))
}
