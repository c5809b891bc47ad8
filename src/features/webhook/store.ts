import { randomBytes } from 'node:crypto'
import { notFound } from '@/core/errors'
import type { DecisionWebhook } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'

export async function requireWebhook(db: Queries, organizationId: string): Promise<DecisionWebhook> {
  const webhook = await db.decisionWebhook.findUnique({ where: { organizationId } })
  if (!webhook) throw notFound('decision webhook')
  return webhook
}

export function newSigningSecret(): string {
  return `whsec_${randomBytes(32).toString('base64')}`
}
