import type { Books } from '../books/books'
import type { Judgement } from '../purchase/judge'
import type { Consult, Purchase } from '../purchase/purchase'
import { allowanceOf } from '../purchase/reserve'
import type { Question } from './question'

/** What the organization's own service is to be asked of a payment that policy does not deny: first, or afterwards. */
export function askWebhook(
  books: Books,
  purchase: Purchase,
  judgement: Judgement,
): { consult?: Consult; observed?: Question } {
  const { caller, idempotencyKey, detail } = purchase
  const { webhook, name: agentName } = books.settings.of(caller.agentId)
  if (!webhook || purchase.consulted) return {}
  const holds = allowanceOf(judgement.decision).lifted
  const question = { webhook, caller, agentName, idempotencyKey, spend: judgement.spend, holds, detail }
  return webhook.mode === 'observe'
    ? { observed: question }
    : { consult: { kind: 'consult', question, candidateIndex: judgement.index } }
}
