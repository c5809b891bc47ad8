import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import type { Card } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { requireUnarchivedAgent } from '../agents/agent'

export interface CardLink {
  cardId: string
  agentId: string
  last4?: string
}

/** A card has one agent, whose budget it spends. */
export async function linkCard(tx: LedgerTx, actor: Actor, { cardId, agentId, last4 }: CardLink): Promise<Card> {
  const { db, organizationId, now: createdAt } = tx
  await requireUnarchivedAgent(tx, agentId)
  const card = { organizationId, stripeId: cardId }
  const linked = await db.card.findFirst({ where: card, include: { agent: true } })
  if (linked?.agentId === agentId) return linked
  if (linked)
    throw fault('conflict', 'card_taken', `This card is linked to the agent "${linked.agent.name}". Unlink it first.`)
  tx.audit({ type: 'card.linked', actor, agentId, subjectId: cardId, data: { cardId, last4 } })
  return db.card.create({ data: { ...card, agentId, last4, createdAt } })
}
