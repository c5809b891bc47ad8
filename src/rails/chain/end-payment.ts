import { INDEXER } from '@/core/audit'
import { formatUsdIfSet } from '@/core/money'
import type { Payment } from '@/generated/prisma/client'
import type { Books } from '@/ledger/books/books'
import { adjust, auditPayment, capture, release } from '@/ledger/budget'
import { isOpen } from '@/ledger/payment'
import { withFee, withMaxFee } from '../mpp/rail'

// Only evidence from the chain ends a signed payment. Each function here is idempotent.

export interface Settlement {
  transaction: string
  blockNumber: bigint
  settledAt: Date
  /** What the wallet really paid in fees, on a chain where it pays any. */
  feeMicros?: bigint
}

export function settlePayment(
  books: Books,
  payment: Payment,
  { transaction, blockNumber, settledAt, feeMicros }: Settlement,
): void {
  if (payment.status === 'settled') return
  const { amountMicros, terms } = feeMicros === undefined ? payment : withFee(payment, feeMicros)
  const data = { transaction, blockNumber: blockNumber.toString(), feeUsd: formatUsdIfSet(feeMicros) }
  capture(books, payment, amountMicros, {
    actor: INDEXER,
    settledAt,
    changes: { terms, transaction, blockNumber },
    data,
  })
}

/** The evidence, from a confirmed block, that an authorization can no longer move money. */
export interface ReleaseEvidence {
  cause: 'lapsed' | 'cancelled' | 'nonce_used_on_other_terms'
  blockNumber: bigint
}

export function releasePayment(books: Books, payment: Payment, { cause, blockNumber }: ReleaseEvidence): void {
  if (!isOpen(payment)) return
  const status = payment.delivery === 'not_delivered' ? 'failed' : 'expired'
  release(books, payment, status, {
    actor: INDEXER,
    changes: { blockNumber },
    data: { cause, blockNumber: blockNumber.toString() },
  })
}

/** Undoes a settlement or a release whose block a reorg removed. The authorization can move money again. */
export function reopenPayment(books: Books, payment: Payment): void {
  if (isOpen(payment)) return
  const was = payment.status
  adjust(books, payment, {
    ...(was === 'settled' && withMaxFee(payment)),
    status: was === 'settled' ? 'pending_settlement' : 'submitted',
    flags: { ...payment.flags, settledAfterRelease: undefined },
    transaction: null,
    blockNumber: null,
    settledAt: null,
    closedAt: null,
  })
  auditPayment(books, 'payment.reopened', INDEXER, payment, { was })
}
