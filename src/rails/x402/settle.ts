import type { Payment } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import { releasePayment, settlePayment } from '../chain/end-payment'
import type { ChainEvent } from '../chain/events'

/** Ends the x402 payments whose nonces were spent, and gives the events that settled one. */
export function bookAuthorizations(
  tx: LedgerTx,
  events: ChainEvent[],
  payments: Map<string | null, Payment>,
): ChainEvent[] {
  return events.filter(({ block, transaction, reference, transfer }) => {
    const payment = reference && payments.get(reference)
    if (!payment) return false
    const blockNumber = block.number
    const isOurs = transfer?.payTo === payment.payTo && transfer.amountMicros === payment.amountMicros
    if (isOurs) settlePayment(tx.books, payment, { transaction, blockNumber, settledAt: block.time })
    else releasePayment(tx.books, payment, { cause: transfer ? 'nonce_used_on_other_terms' : 'cancelled', blockNumber })
    return isOurs
  })
}
