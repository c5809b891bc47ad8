import type { Card } from '@/generated/prisma/client'
import { busy } from '@/ledger/command'
import type { LedgerTx } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import { cardRecordId } from './record'

/** Records the current links of cards that are about to be unlinked. */
export async function keepPastLinks({ db, organizationId, now }: LedgerTx, cards: Card[]): Promise<void> {
  const data = cards.map(({ stripeId: cardId, agentId, createdAt: linkedAt }) => ({
    organizationId,
    cardId,
    agentId,
    linkedAt,
    unlinkedAt: now,
  }))
  await db.pastCardLink.createMany({ data })
}

const READ_ASKER = {
  name: 'read-card-asker',
  text: `SELECT to_json(coalesce(
    (SELECT agent_id FROM card_records WHERE id = $3),
    (SELECT agent_id FROM cards WHERE organization_id = $1 AND stripe_id = $2)))::text AS result`,
}

/** The agent that a card request is judged for. The card's link is checked again under the lock. */
export async function findRequestAgent(
  { ledger }: Services,
  organizationId: string,
  { id, card }: { id: string; card: string },
): Promise<string | undefined> {
  const values = [organizationId, card, cardRecordId(organizationId, id)]
  const agentId = await ledger.readUrgently<string | null>(READ_ASKER, values).catch((cause: unknown) => {
    throw busy(cause)
  })
  return agentId ?? undefined
}

export interface Owner {
  agentId: string
  freezesOnOutOfPolicy: boolean
  /** The payment that the authorization has in the books. */
  paymentId?: string
}

// Stripe's times are whole seconds, so a link that began within that second counts.
const READ_OWNER = {
  name: 'read-card-owner',
  text: `SELECT json_strip_nulls(json_build_object(
      'agentId', agent_id, 'paymentId', payment_id,
      'freezesOnOutOfPolicy', (SELECT freeze_on_out_of_policy FROM agents WHERE id = agent_id)))::text AS result
    FROM (
      SELECT agent_id, payment_id, 'infinity'::timestamptz AS since FROM card_records WHERE id = $3 AND card_id = $2
      UNION ALL
      SELECT agent_id, NULL, created_at FROM cards
      WHERE organization_id = $1 AND stripe_id = $2 AND date_trunc('second', created_at) <= $4::timestamptz
      UNION ALL
      SELECT agent_id, NULL, linked_at FROM past_card_links
      WHERE organization_id = $1 AND card_id = $2 AND $4::timestamptz BETWEEN date_trunc('second', linked_at) AND unlinked_at
    ) owners ORDER BY since DESC LIMIT 1`,
}

/** The agent of an authorization's record, or else the one that had the card when it began. */
export function findOwner(
  { ledger }: Services,
  organizationId: string,
  { stripeId, cardId, began }: { stripeId: string; cardId: string; began: Date },
): Promise<Owner | undefined> {
  const values = [organizationId, cardId, cardRecordId(organizationId, stripeId), began.toISOString()]
  return ledger.read<Owner>(READ_OWNER, values)
}

/** When this card, or any card, was first linked. Undefined if it never was. */
export async function firstLinkedAt(
  { db }: Services,
  organizationId: string,
  cardId?: string,
): Promise<Date | undefined> {
  const [present, past] = await Promise.all([
    db.card.aggregate({ where: { organizationId, stripeId: cardId }, _min: { createdAt: true } }),
    db.pastCardLink.aggregate({ where: { organizationId, cardId }, _min: { linkedAt: true } }),
  ])
  const times = [present._min.createdAt, past._min.linkedAt].filter((time) => time !== null)
  return times.sort((one, other) => one.getTime() - other.getTime())[0]
}
