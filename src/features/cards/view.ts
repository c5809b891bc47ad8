import type { Card } from '@/generated/prisma/client'

export interface CardView {
  /** Stripe's. */
  id: string
  last4: string | null
  agentId: string
  agentName: string
  createdAt: string
}

export function toCardView({ stripeId: id, last4, agentId, createdAt }: Card, agent: { name: string }): CardView {
  return { id, last4, agentId, agentName: agent.name, createdAt: createdAt.toISOString() }
}
