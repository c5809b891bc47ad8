import type { Payment, Transfer } from '@/generated/prisma/client'
import type { Method } from '@/policy/policy'
import type { Facts } from '@/policy/spend'
import type { Books } from './books/books'
import { counterNeeds } from './books/needs'
import { type CounterKey, countersFor } from './counters-for'

/** Spend that is in the books. It stays with the team, the person and the windows of its moment. */
export interface Spent {
  facts: Facts
  at: Date
}

export function spentByPayment(payment: Payment): Spent {
  const facts: Facts = {
    agentId: payment.agentId,
    teamId: payment.teamId ?? undefined,
    memberId: payment.memberId ?? undefined,
    method: payment.method as Method,
    money: payment.money,
    judgeMicros: payment.amountMicros,
    host: payment.host,
    path: payment.path ?? undefined,
    httpMethod: payment.httpMethod ?? undefined,
    asset: payment.asset ?? undefined,
    payees: [payment.payTo],
    sellerListed: payment.sellerListed ?? undefined,
    firstPaymentToHost: payment.firstPaymentToHost ?? undefined,
    firstPaymentToPayee: payment.firstPaymentToPayee ?? undefined,
  }
  return { facts, at: payment.createdAt }
}

export function spentByTransfer(transfer: Transfer): Spent {
  const facts: Facts = {
    agentId: transfer.agentId ?? undefined,
    teamId: transfer.teamId ?? undefined,
    memberId: transfer.memberId ?? undefined,
    money: transfer.money,
    judgeMicros: transfer.amountMicros,
    asset: transfer.asset,
    payees: [transfer.payTo],
  }
  return { facts, at: transfer.spentAt }
}

export function countersOf(books: Books, { facts, at }: Spent): CounterKey[] {
  return countersFor(facts, at, books.settings.limitsOver(facts), books.now)
}

export async function loadCountersOf(books: Books, spends: Spent[]): Promise<void> {
  await books.settings.loadRules(spends.map(({ facts }) => facts))
  await books.load(counterNeeds(spends.flatMap((spent) => countersOf(books, spent))))
}
