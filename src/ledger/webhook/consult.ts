import type { WebhookAnswer } from '@/policy/decision'
import type { Services } from '../services'
import type { Question } from './question'

export function consultWebhook(
  _services: Services,
  _question: Question,
  _signal?: AbortSignal,
): Promise<WebhookAnswer> {
  return Promise.resolve('unavailable')
}
