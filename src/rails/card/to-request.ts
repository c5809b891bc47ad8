import { hash, randomUUID } from 'node:crypto'
import type { CardRequest } from '@/ledger/cards/card-request'
import type { Caller } from '@/ledger/command'
import type { AuthorizationRequest, StripeEvent } from './schemas'
import { FUEL_PUMP, isAtFuelPump, merchantNameOf, newsOfAuthorization, toSpend, wasApproved } from './to-news'

/** Undefined for a card in another currency, whose amounts say nothing in USD. */
export function askedMicrosOf({ pending_request: pending }: AuthorizationRequest): bigint | undefined {
  return pending.currency === 'usd' ? pending.amount : undefined
}

export function toCardRequest(
  caller: Caller,
  { id: eventId, money }: StripeEvent,
  asked: AuthorizationRequest,
  isLate: () => boolean,
): CardRequest {
  const spender = { agentId: caller.agentId, money }
  const micros = askedMicrosOf(asked)
  const spend = toSpend(asked, spender, micros ?? 0n)
  if (micros === undefined) spend.defects.push('currency_not_supported')
  if (micros === 0n) spend.isCardCheck = true
  const priorMicros = micros === undefined ? 0n : asked.amount
  const isIncrement = priorMicros > 0n && wasApproved(asked)
  const isPumpToken = micros && micros <= FUEL_PUMP.tokenMicros && !isIncrement && isAtFuelPump(asked)
  const resource = merchantNameOf(asked)
  const isControllable = asked.pending_request.is_amount_controllable
  return {
    caller,
    stripeId: asked.id,
    cardId: asked.card,
    eventId,
    attemptId: randomUUID(),
    // Not the event's id, which an agent could take for a key of its own: the record is what knows a repeated event.
    idempotencyKey: `card_${randomUUID()}`,
    fingerprint: hash('sha256', `${caller.agentId} ${money} ${asked.card} ${spend.payees[0] ?? resource}`, 'base64url'),
    keyGenerated: false,
    payAgain: false,
    clientId: null,
    historyLength: asked.request_history.length,
    priorMicros,
    news: isIncrement && asked.request_history.length > 0 ? newsOfAuthorization(asked, spender) : undefined,
    wouldHold: isPumpToken ? { micros: FUEL_PUMP.heldMicros, isControllable } : undefined,
    isLate,
    candidates: [{ spend, problems: [] }],
    detail: { resource },
  }
}
