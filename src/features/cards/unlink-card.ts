import type { Actor } from '@/core/audit'
import { notFound } from '@/core/errors'
import type { LedgerTx } from '@/ledger/ledger'
import { keepPastLinks } from '@/rails/card/links'

async function unlinkCards(tx: LedgerTx, actor: Actor, which: { stripeId?: string }): Promise<number> {
  const where = { ...which, organizationId: tx.organizationId }
  const cards = await tx.db.card.findMany({ where })
  await keepPastLinks(tx, cards)
  for (const { stripeId: cardId, agentId, last4 } of cards)
    tx.audit({ type: 'card.unlinked', actor, agentId, subjectId: cardId, data: { cardId, last4 } })
  return (await tx.db.card.deleteMany({ where })).count
}

/** What the card has authorized already stays with its agent, and is followed to its end. */
export async function unlinkCard(tx: LedgerTx, actor: Actor, { cardId }: { cardId: string }): Promise<void> {
  if ((await unlinkCards(tx, actor, { stripeId: cardId })) === 0) throw notFound('linked card')
}

export function unlinkAllCards(tx: LedgerTx, actor: Actor): Promise<number> {
  return unlinkCards(tx, actor, {})
}
