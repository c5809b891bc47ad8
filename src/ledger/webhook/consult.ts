import type { WebhookAnswer } from '@/policy/decision'
import type { Services } from '../services'
import { callWebhook } from './call'
import { toPayload } from './payload'
import type { Question } from './question'

/** The answer that a payment is judged with. Anything but a valid decision in time is `unavailable`. */
export async function consultWebhook(
  services: Services,
  question: Question,
  signal?: AbortSignal,
): Promise<WebhookAnswer> {
  const { decision, failure, status } = await callWebhook(services, question.webhook, toPayload(question))
  // An agent that has left would never hear of its payment, which would hold budget until it lapsed.
  signal?.throwIfAborted()
  if (decision) return decision
  const { organizationId } = question.caller
  services.log.warn({ organizationId, failure, status }, 'A decision webhook gave no valid answer')
  return 'unavailable'
}
