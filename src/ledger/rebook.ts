import type { Payment } from '@/generated/prisma/client'
import type { Books } from './books/books'
import type { PaymentProgress } from './books/progress'
import { bookMandateUse } from './mandates/use-mandate'
import { countsAsSpend } from './payment-state'
import { countersOf, loadCountersOf, partsOf } from './spent'

/** Loads all that `rebook` may change for these payments. */
export async function loadToRebook(books: Books, payments: Payment[]): Promise<void> {
  const parts = payments.flatMap(partsOf)
  await loadCountersOf(books, parts)
  await books.load(parts.flatMap(({ mandateId: id }) => (id ? { kind: 'mandate' as const, id } : [])))
}

/** Changes a payment's status or its amount, and moves its budgets and mandates by the difference. */
export function rebook(books: Books, payment: Payment, progress: PaymentProgress): void {
  const uses = new Map<string, { micros: bigint; count: number }>()
  const count = (sign: 1 | -1): void => {
    for (const part of countsAsSpend(payment) ? partsOf(payment) : []) {
      const [micros, count] = [part.micros * BigInt(sign), part.payments * sign]
      books.counters.raise(countersOf(books, part), micros, count)
      if (!part.mandateId) continue
      const use = uses.get(part.mandateId) ?? { micros: 0n, count: 0 }
      uses.set(part.mandateId, { micros: use.micros + micros, count: use.count + count })
    }
  }
  count(-1)
  books.payments.update(payment, progress)
  count(1)
  for (const [id, use] of uses)
    if (use.micros !== 0n || use.count !== 0) bookMandateUse(books, id, use.micros, use.count)
}
