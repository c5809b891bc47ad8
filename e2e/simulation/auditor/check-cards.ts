import { type Evidence, type Movement, movementOf, nameOf, type Report } from './evidence'
import { isCounted, isOpen, type Payment } from './read-books'
import { type Authorization, type CardTransaction, microsOf, type StripeEvent } from './read-stripe'
import { least, sum, usd } from './values'

/** An authorization with its captures, or a capture that had none. */
interface CardSpend {
  stripeId: string
  card: string
  captures: CardTransaction[]
  /** The amount on hold while the authorization is pending. */
  heldMicros: bigint
}

const capturedBy = (captures: CardTransaction[]): bigint => sum(captures.map(({ amount }) => microsOf(-amount)))

/** Compares the captures and merchants' refunds on the agents' cards with the books. */
export function checkCards(evidence: Evidence, report: Report): Movement[] {
  const { run, stripe, books } = evidence
  const agentOf = (card: string): string | undefined => run.agents.find(({ cards }) => cards?.includes(card))?.id
  const transactions = stripe.transactions.filter(({ card }) => agentOf(card))
  const captures = transactions.filter(({ type }) => type === 'capture')
  const spends: CardSpend[] = [
    ...stripe.authorizations.map(({ id, card, status, amount }) => ({
      stripeId: id,
      card: card.id,
      captures: captures.filter(({ authorization }) => authorization === id),
      heldMicros: status === 'pending' ? microsOf(amount) : 0n,
    })),
    ...captures
      .filter(({ authorization }) => !authorization)
      .map((capture) => ({ stripeId: capture.id, card: capture.card, captures: [capture], heldMicros: 0n })),
  ]

  const merchantRefunds = transactions.filter(({ type }) => type === 'refund')
  checkRows('capture', captures, books.cardCaptures, -1n, report)
  checkRows("merchant's refund", merchantRefunds, books.cardRefunds, 1n, report)

  const unmatched = new Set(books.payments.filter(({ method }) => method === 'stripe.card'))
  const movements = spends.flatMap((spend): Movement[] => {
    const agentId = agentOf(spend.card)
    const captured = capturedBy(spend.captures)
    const micros = spend.heldMicros > captured ? spend.heldMicros : captured
    if (!agentId || micros === 0n) return []
    const paymentId = books.cardRecords.find(({ stripe_id }) => stripe_id === spend.stripeId)?.payment_id
    const payment = [...unmatched].find(({ id }) => id === paymentId)
    const moved = `Stripe shows ${usd(micros)} for ${spend.stripeId}`
    if (!payment) {
      report('unaccounted', `${moved}, and the books have no payment for it.`)
      return []
    }
    unmatched.delete(payment)
    if (isOpen(payment) && spend.heldMicros === 0n)
      report('stuck', `${moved} and holds nothing, but ${nameOf(payment)} is still open.`)
    else if (!isCounted(payment) || payment.amount_micros !== micros || (payment.captured_micros ?? 0n) !== captured)
      report('unaccounted', `${moved}, but the books have ${nameOf(payment)}.`)
    if (payment.agent_id !== agentId)
      report('unaccounted', `${moved} on a card of ${agentId}, but ${nameOf(payment)} is another agent's.`)

    const rows = books.cardCaptures.filter(({ payment_id }) => payment_id === payment.id)
    const knownAt = rows.length > 0 ? new Date(Math.max(...rows.map(({ updated_at }) => +updated_at))) : undefined
    const allowedMicros = allowedOf(spend, stripe.events)
    return inParts(payment, { ...movementOf(payment, agentId, micros), allowedMicros, knownAt })
  })

  for (const payment of [...unmatched].filter(isCounted)) {
    const message = `Stripe captured and holds nothing for ${nameOf(payment)}, which still counts as spend.`
    report(isOpen(payment) ? 'stuck' : 'unaccounted', message)
  }
  return movements
}

function checkRows(
  kind: string,
  transactions: CardTransaction[],
  rows: { stripe_id: string; amount_micros: bigint }[],
  sign: bigint,
  report: Report,
): void {
  for (const { id, amount } of transactions) {
    const micros = microsOf(amount) * sign
    const booked = rows.filter(({ stripe_id }) => stripe_id === id).map(({ amount_micros }) => amount_micros)
    if (booked.length === 1 && booked[0] === micros) continue
    report(
      'unaccounted',
      `The ${kind} ${id} of ${usd(micros)} is booked as ${booked.map(usd).join(' and ') || 'nothing'}.`,
    )
  }
  for (const { stripe_id, amount_micros } of rows) {
    if (transactions.some(({ id }) => id === stripe_id)) continue
    report('unaccounted', `The books have the ${kind} ${stripe_id} of ${usd(amount_micros)}, which Stripe lacks.`)
  }
}

/** What was captured out of a hold that the product had approved, and what such a hold still has. */
function allowedOf({ stripeId }: CardSpend, events: StripeEvent[]): bigint {
  let [heldMicros, capturedMicros, allowedMicros] = [0n, 0n, 0n]
  const left = (): bigint => (heldMicros > capturedMicros ? heldMicros - capturedMicros : 0n)
  for (const { type, data } of events) {
    if (type === 'issuing_transaction.created') {
      const transaction = data.object as CardTransaction
      if (transaction.authorization !== stripeId || transaction.type !== 'capture') continue
      allowedMicros += least(left(), capturedBy([transaction]))
      capturedMicros += capturedBy([transaction])
    } else if (type === 'issuing_authorization.created' || type === 'issuing_authorization.updated') {
      const { id, status, amount, request_history } = data.object as Authorization
      if (id !== stripeId) continue
      const approved = request_history.filter(({ reason }) => reason === 'webhook_approved')
      const approvedMicros = sum(approved.map((request) => microsOf(request.amount)))
      heldMicros = status === 'pending' ? least(microsOf(amount), approvedMicros) : 0n
    }
  }
  return allowedMicros + left()
}

/** An increment counts at its own moment and under its own mandate. */
function inParts({ increments }: Payment, whole: Movement): Movement[] {
  const first = { ...whole }
  const later = (increments ?? []).map(({ at, mandateId, ...increment }): Movement => {
    const micros = least(BigInt(increment.micros), first.micros)
    // Date the approved part as early as possible, so that it is not blamed on a later increment.
    first.micros -= micros
    const allowedMicros = least(micros, first.allowedMicros > first.micros ? first.allowedMicros - first.micros : 0n)
    first.allowedMicros -= allowedMicros
    return { ...whole, mandateId, micros, allowedMicros, payments: 0, at: new Date(at) }
  })
  return [first, ...later]
}
