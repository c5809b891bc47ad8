import type { DecisionWebhook } from '@/generated/prisma/client'
import type { Settings } from '@/platform/settings'
import { unseal } from '@/rails/decision-webhook/call'

export interface WebhookView {
  /** Without its query, which may hold a secret. */
  url: string
  hasQuery: boolean
  mode: DecisionWebhook['mode']
  timeoutMs: number
}

export function urlOf(settings: Settings, { organizationId, encryptedUrl }: DecisionWebhook): URL {
  return new URL(unseal(settings, organizationId, 'url', encryptedUrl))
}

export function toWebhookView(settings: Settings, webhook: DecisionWebhook): WebhookView {
  const { origin, pathname, search } = urlOf(settings, webhook)
  return { url: origin + pathname, hasQuery: search !== '', mode: webhook.mode, timeoutMs: webhook.timeoutMs }
}

/** For the audit, which can never be edited: only the host, since some services put a token in the path. */
export function describeWebhook(settings: Settings, webhook: DecisionWebhook): object {
  return { host: urlOf(settings, webhook).host, mode: webhook.mode, timeoutMs: webhook.timeoutMs }
}
