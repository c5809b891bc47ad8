import type Stripe from 'stripe'
import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { fault, notFound } from '@/core/errors'
import type { Card } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Settings } from '@/platform/settings'
import { keepPastLinks } from '@/rails/card/links'
import { stripeClient } from '@/rails/stripe/client'
import type { StripeConnection } from '@/rails/stripe/connection'
import { isMissingAtStripe, toStripeFault } from '@/rails/stripe/errors'
import { requireUnarchivedAgent } from '../agents/agent'

export const cardIdSchema = z
  .string()
  .trim()
  .regex(/^ic_\w{1,61}$/, "must be the id of a Stripe Issuing card, like ic_123, and never a card's number")

export async function readUsdCard(
  settings: Settings,
  connection: StripeConnection,
  id: string,
): Promise<Stripe.Issuing.Card> {
  const stripe = await stripeClient(settings, connection)
  const card = await stripe.issuing.cards.retrieve(id).catch((error: unknown) => {
    if (!isMissingAtStripe(error)) throw toStripeFault(error)
    const mode = connection.money === 'test' ? 'test' : 'live'
    throw fault('invalid', 'card_unknown', `The connected Stripe account has no card ${id} in ${mode} mode.`)
  })
  if (card.currency === 'usd') return card
  const message = `This card is in ${card.currency.toUpperCase()}. Budgets are in USD, so only a USD card can be linked.`
  throw fault('invalid', 'currency_not_supported', message)
}

export interface CardLink {
  cardId: string
  agentId: string
  last4?: string
}

/** Links a card to the one agent whose budget it spends. */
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

async function unlinkCards(tx: LedgerTx, actor: Actor, which: { stripeId?: string }): Promise<number> {
  const where = { ...which, organizationId: tx.organizationId }
  const cards = await tx.db.card.findMany({ where })
  await keepPastLinks(tx, cards)
  for (const { stripeId: cardId, agentId, last4 } of cards)
    tx.audit({ type: 'card.unlinked', actor, agentId, subjectId: cardId, data: { cardId, last4 } })
  return (await tx.db.card.deleteMany({ where })).count
}

/** Payments that the card has already authorized stay with its agent, and are still tracked until they close. */
export async function unlinkCard(tx: LedgerTx, actor: Actor, { cardId }: { cardId: string }): Promise<void> {
  if ((await unlinkCards(tx, actor, { stripeId: cardId })) === 0) throw notFound('linked card')
}

export function unlinkAllCards(tx: LedgerTx, actor: Actor): Promise<number> {
  return unlinkCards(tx, actor, {})
}
