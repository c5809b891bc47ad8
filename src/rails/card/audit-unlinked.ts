import { setTimeout as sleep } from 'node:timers/promises'
import { STRIPE } from '@/core/audit'
import { formatUsdIfSet } from '@/core/money'
import type { AuditEntry } from '@/ledger/books/audit-chain'
import { busy } from '@/ledger/command'
import type { Services } from '@/ledger/services'
import { afterAnswer } from './aftermath'
import type { AuthorizationRequest, StripeEvent } from './schemas'
import { merchantNameOf } from './to-news'
import { askedMicrosOf } from './to-request'

/** They are written together, so that they seldom take the lock that payments need. */
const GATHER_MS = 200
const MAX_PER_WRITE = 1000

function toEntry({ money }: StripeEvent, asked: AuthorizationRequest): AuditEntry {
  const data = {
    reasons: ['card_not_linked'],
    amountUsd: formatUsdIfSet(askedMicrosOf(asked)),
    money,
    method: 'stripe.card',
    resource: merchantNameOf(asked),
    payTo: asked.merchant_data.network_id,
    cardId: asked.card,
  }
  return { type: 'payment.denied', actor: STRIPE, subjectId: asked.card, data }
}

/** A card without an agent has no decision. Its decline is audited after the answer, which so never waits for the lock. */
export function auditUnlinked(
  services: Services,
  organizationId: string,
  event: StripeEvent,
  asked: AuthorizationRequest,
): void {
  const gathering = services.once('unlinked-card-declines', () => new Map<string, Map<string, AuditEntry>>())
  const open = gathering.get(organizationId)
  if (open && open.size < MAX_PER_WRITE) return void open.set(event.id, toEntry(event, asked))
  const entries = new Map([[event.id, toEntry(event, asked)]])
  const isTaken = afterAnswer(services, 'note', async () => {
    await sleep(GATHER_MS)
    if (gathering.get(organizationId) === entries) gathering.delete(organizationId)
    await services.ledger
      .record(organizationId, (tx) => Promise.resolve(entries.forEach((entry) => tx.audit(entry))))
      .catch((cause: unknown) => {
        throw busy(cause)
      })
  })
  if (isTaken) gathering.set(organizationId, entries)
}
