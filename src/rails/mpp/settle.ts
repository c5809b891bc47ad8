import { INDEXER } from '@/core/audit'
import { groupBy } from '@/core/group-by'
import { newId } from '@/core/ids'
import type { Payment } from '@/generated/prisma/client'
import { adjust, capture, loadPayments, loadToAdjust, release, reserve } from '@/ledger/budget'
import type { LedgerTx } from '@/ledger/ledger'
import { countsAsSpend } from '@/ledger/payment'
import { type Settlement, settlePayment } from '../chain/end-payment'
import type { ChainEvent, SentTransaction } from '../chain/events'
import { FEE_MANAGER, maxFeeOf, type TempoTerms, type TempoTransfer } from './messages/terms'
import { withFee, withMaxFee } from './rail'

/**
 * Books the Tempo transactions that are payments of ours, and gives their events. A memo can be used any number of
 * times, so a transaction on other terms says nothing of the payment, which can still land.
 */
export async function bookTransactions(
  tx: LedgerTx,
  events: ChainEvent[],
  payments: Map<string | null, Payment>,
): Promise<ChainEvent[]> {
  const ours: ChainEvent[] = []
  for (const [transaction, moves] of groupBy(events, (event) => event.transaction)) {
    const { block, reference, sent } = moves[0]
    const payment = reference && payments.get(reference)
    const terms = payment && payment.terms.mpp?.transaction
    if (!payment || !terms || !sent || !hasTerms(sent, terms)) continue
    const feeMicros = feeIn(moves, sent.hasReverted ? [] : terms.transfers, terms)
    if (feeMicros === undefined) continue

    const settlement = { transaction, blockNumber: block.number, settledAt: block.time, feeMicros }
    if (!sent.hasReverted) settlePayment(tx.books, payment, settlement)
    const isOurs = sent.hasReverted ? await bookRevert(tx, payment, settlement) : payment.transaction === transaction
    if (isOurs) ours.push(...moves)
  }
  return ours
}

function hasTerms(sent: SentTransaction, terms: TempoTerms): boolean {
  const describe = (transfers: TempoTransfer[]): string =>
    transfers.map(({ to, amount, memo = '' }) => `${to} ${BigInt(amount)} ${memo.toLowerCase()}`).join()
  return (
    sent.token === terms.token &&
    sent.validBefore === terms.validBefore &&
    describe(sent.transfers) === describe(terms.transfers)
  )
}

/**
 * The fee, if all that left is these transfers and then a fee that the terms allow. Their recipients are known from
 * the calls, since the log of a transfer that its recipient's policy blocks names Tempo's escrow instead.
 */
function feeIn(moves: ChainEvent[], paid: TempoTransfer[], terms: TempoTerms): bigint | undefined {
  const left = moves.flatMap(({ transfer }) => transfer ?? [])
  const amounts = paid.map(({ amount }) => BigInt(amount)).filter((amount) => amount > 0n)
  const [fee, another] = left.slice(amounts.length)
  if (another || left.some(({ asset }) => asset !== terms.token)) return undefined
  if (amounts.some((amount, index) => left[index]?.amountMicros !== amount)) return undefined
  if (!fee) return 0n
  return fee.payTo === FEE_MANAGER && fee.amountMicros <= maxFeeOf(terms) ? fee.amountMicros : undefined
}

// A transaction that reverts moves no price, and its fee is a settled payment of its own. A payment has at most one.

/** Books the fee of a payment's reverted transaction. It gives false where the payment has had another transaction. */
export async function bookRevert(tx: LedgerTx, payment: Payment, revert: Required<Settlement>): Promise<boolean> {
  const { books } = tx
  const { transaction, blockNumber, settledAt, feeMicros } = revert
  const booked = await findFeeOf(tx, payment)
  if (booked) return booked.transaction === transaction
  if (payment.status === 'settled') return false

  const fee = newFee(payment, feeMicros)
  await loadToAdjust(books, [fee])
  adjust(books, payment, withFee(payment, 0n))
  reserve(books, fee)
  const data = { feeOf: payment.id, transaction, blockNumber: blockNumber.toString() }
  capture(books, fee, feeMicros, { actor: INDEXER, settledAt, changes: { transaction, blockNumber }, data })
  return true
}

/** Takes out fees whose blocks a reorg removed. Their transactions can land again, so each maximum is reserved again. */
export async function undoReverts({ db, books }: LedgerTx, fees: Payment[]): Promise<void> {
  if (fees.length === 0) return
  for (const fee of fees) {
    release(books, fee, 'failed', { actor: INDEXER, data: { feeOf: fee.feeOfId, cause: 'reorg', wasSettled: true } })
    books.payments.changed.delete(fee.id)
  }
  await db.payment.deleteMany({ where: { id: { in: fees.map(({ id }) => id) } } })
  const ids = fees.flatMap(({ feeOfId }) => feeOfId ?? [])
  for (const payment of await loadPayments(books, ids))
    if (payment.status !== 'settled') adjust(books, payment, withMaxFee(payment))
}

async function findFeeOf({ db, books }: LedgerTx, payment: Payment): Promise<Pick<Payment, 'transaction'> | null> {
  const { id: feeOfId, agentId, createdAt } = payment
  const [added] = books.payments.filter((row) => row.feeOfId === feeOfId)
  return added ?? db.payment.findFirst({ where: { agentId, createdAt, feeOfId }, select: { transaction: true } })
}

/** The fee has the facts of its purchase, so it counts in the windows and limits that held its maximum. */
function newFee(payment: Payment, feeMicros: bigint): Payment {
  const id = newId('payment')
  const { splits: _splits, ...facts } = payment.facts
  return {
    ...payment,
    id,
    feeOfId: payment.id,
    idempotencyKey: id,
    fingerprint: id,
    amountMicros: feeMicros,
    // If its purchase has been released, the fee is money that moved after its budget was given back.
    status: countsAsSpend(payment) ? 'submitted' : 'expired',
    delivery: 'unknown',
    payTo: FEE_MANAGER,
    facts,
    terms: { feeMicros: `${feeMicros}` },
    flags: {},
    client: {},
    decisionId: null,
    approvalId: null,
    keyReleased: false,
    reference: null,
    validBefore: null,
    inDoubt: false,
  }
}
