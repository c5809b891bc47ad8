import { STRIPE } from '@/core/audit'
import { newId } from '@/core/ids'
import type { Books } from '../books/books'
import type { CardRecordRow } from '../books/tables'
import type { Caller, Command } from '../command'
import { newPayment } from '../purchase/new-payment'
import type { Candidate } from '../purchase/purchase'
import { cardRecordNeed, type CardSubject, openCardRecord } from './card-record'
import { type CardState, laterOf, type Snapshot, standingOf } from './card-state'
import { reconcile } from './reconcile'

/** What an event, or a read of Stripe's API, says of an authorization. */
export interface CardNews extends CardSubject {
  snapshot?: Snapshot
  /** Micro-USD by the transaction's id. */
  captures: CardState['captures']
  /** For money that moved without us: the merchant's facts, its name, and when Stripe says that it began. */
  spend: Required<Pick<Candidate['spend'], 'money'>> & Candidate['spend']
  merchantName: string
  createdAt: Date
}

/** Stripe's later word is the truth. However often and in whatever order it comes, the books end the same. */
export function takeCardNews(caller: Caller, news: CardNews): Command<void> {
  return {
    caller,
    needs: (books) => [cardRecordNeed(books, news)],
    async run(books) {
      const record = openCardRecord(books, news, caller.agentId)
      const { answers, snapshot, captures } = record.state
      const state = { answers, snapshot: laterOf(snapshot, news.snapshot), captures: { ...captures, ...news.captures } }
      books.cardRecords.update(record, { state })
      if (!record.paymentId && standingOf(state).totalMicros > 0n) await addUnapprovedPayment(books, record, news)
      await reconcile(books, record, STRIPE)
    },
  }
}

/** It starts as a payment that counts for nothing, which `reconcile` then brings in line. */
async function addUnapprovedPayment(books: Books, record: CardRecordRow, news: CardNews): Promise<void> {
  const { agentId } = record
  await books.settings.loadAgents([agentId])
  const { teamId, memberId } = books.settings.of(agentId)
  const spend = { ...news.spend, agentId, teamId, memberId, reserveMicros: standingOf(record.state).totalMicros }
  const id = newId('payment')
  const payment = newPayment(books, spend, { id, idempotencyKey: id, fingerprint: id, resource: news.merchantName })
  // In a window that has yet to begin, it would hold back no payment now.
  const createdAt = news.createdAt < books.now ? news.createdAt : books.now
  books.payments.add({ ...payment, status: 'failed', judgeMicros: null, createdAt })
  books.cardRecords.update(record, { paymentId: id })
}
