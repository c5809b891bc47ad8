import { setTimeout as sleep } from 'node:timers/promises'
import { STRIPE } from '@/core/audit'
import { formatUsdIfSet, MICROS_PER_CENT } from '@/core/money'
import type { AuditEntry } from '@/ledger/books/audit-chain'
import { busy } from '@/ledger/command'
import type { Services } from '@/ledger/services'
import { runAuthorization } from '../run-authorization'
import { deferWrite } from './deferred-writes'
import { type CardAnswer, type CardRequest, withdrawCard } from './answers'
import { authorizeCard } from './authorize'
import type { Deadline } from './deadline'
import { findRequestAgent } from './links'
import { askedMicrosOf, merchantNameOf, toCardRequest } from './read-event'
import { type AuthorizationRequest, requestSchema, type StripeEvent } from './schemas'

/** What Stripe is told. It has no field for a reason, so ours go in the metadata. */
export interface Reply {
  approved: boolean
  /** In cents. */
  amount?: number
  metadata: Record<string, string | undefined>
}

export interface Asking {
  organizationId: string
  sourceAddress: string
  event: StripeEvent
  deadline: Deadline
  /** Checks the signature against the secrets that are stored now. Nothing is written before it says yes. */
  isGenuine: () => Promise<boolean>
}

function declined(reason: string): Reply {
  return { approved: false, metadata: { budgetbrake_reasons: reason } }
}

export const TIMED_OUT = declined('decision_timeout')

function toReply({ approvedMicros, reasons, intentId, approvalId }: CardAnswer, { wouldHold }: CardRequest): Reply {
  return {
    approved: approvedMicros !== undefined,
    amount: approvedMicros && wouldHold?.isControllable ? Number(approvedMicros / MICROS_PER_CENT) : undefined,
    metadata: {
      budgetbrake_reasons: reasons.join(',') || undefined,
      budgetbrake_intent_id: intentId,
      budgetbrake_approval_id: approvalId,
    },
  }
}

/** Gives the request to judge, or the reply where there is nobody to judge it for. */
async function prepare(services: Services, asking: Asking): Promise<CardRequest | Reply | 'forged'> {
  const { organizationId, sourceAddress, event, deadline } = asking
  if (!(await asking.isGenuine())) return 'forged'
  const { data: asked, error } = requestSchema.safeParse(event.object)
  if (!asked) {
    // An error would leave the card to Stripe's fallback, which may approve.
    services.log.error({ organizationId, eventId: event.id, issues: error.issues }, 'A card request could not be read')
    return declined('invalid_request')
  }
  const agentId = await findRequestAgent(services, organizationId, asked)
  if (!agentId) return declineUnlinked(services, asking, asked)
  return toCardRequest({ type: 'stripe', organizationId, agentId, sourceAddress }, event, asked, deadline.hasPassed)
}

function declineUnlinked(services: Services, { organizationId, event }: Asking, asked: AuthorizationRequest): Reply {
  auditUnlinked(services, organizationId, event, asked)
  return declined('card_not_linked')
}

const isRequest = (prepared: CardRequest | Reply | 'forged'): prepared is CardRequest =>
  prepared !== 'forged' && 'caller' in prepared

async function decide(services: Services, request: CardRequest, { signal }: Deadline): Promise<Reply> {
  const result = await runAuthorization(services, request, authorizeCard, signal)
  return toReply(result, request)
}

/** Ends by the deadline, whatever is slow or broken. It approves only what is reserved, and releases what it did not approve. */
export async function answerRequest(services: Services, asking: Asking): Promise<Reply | 'forged'> {
  const { organizationId, deadline } = asking
  const inTime = <Result>(work: Promise<Result>): Promise<Result | undefined> =>
    Promise.race([work, deadline.passed]).catch((err: unknown) => {
      services.log.warn({ err, organizationId }, 'A card was declined, since it could not be decided')
      return undefined
    })

  const preparing = prepare(services, asking)
  const prepared = await inTime(preparing)
  if (!prepared) {
    deferWrite(services, 'note', async () => {
      const late = await preparing.catch(() => prepare(services, asking))
      if (isRequest(late)) await services.ledger.submit(withdrawCard(late))
    })
    return TIMED_OUT
  }
  if (!isRequest(prepared)) return prepared

  const reply = await inTime(decide(services, prepared, deadline))
  if (reply && !(reply.approved && deadline.hasPassed())) return reply
  deferWrite(services, 'release', () => services.ledger.submit(withdrawCard(prepared)))
  return TIMED_OUT
}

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
function auditUnlinked(
  services: Services,
  organizationId: string,
  event: StripeEvent,
  asked: AuthorizationRequest,
): void {
  const gathering = services.once('unlinked-card-declines', () => new Map<string, Map<string, AuditEntry>>())
  const open = gathering.get(organizationId)
  if (open && open.size < MAX_PER_WRITE) return void open.set(event.id, toEntry(event, asked))
  const entries = new Map([[event.id, toEntry(event, asked)]])
  const isTaken = deferWrite(services, 'note', async () => {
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
