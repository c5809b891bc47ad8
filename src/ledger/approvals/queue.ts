import type { Approval } from '@/generated/prisma/client'
import type { Books } from '../books/books'
import type { Payee } from '../books/needs'
import { MAX_APPROVALS_PER_PLACE, MAX_PLACES_PER_AGENT, MAX_PLACES_PER_ORGANIZATION } from '../terms'
import { approvalStatusAt } from './status'

/** The place that payments share when all that holds them is the same new payee. */
export function placeOfPayee({ host, network, address }: Payee): string {
  return `${host} ${network} ${address}`
}

export function payeeOf({ host, network, payTo }: Pick<Approval, 'host' | 'network' | 'payTo'>): Payee {
  if (!host || !network || !payTo) throw new Error('Only a payment on a chain has a payee to know')
  return { host, network, address: payTo }
}

export async function loadPending(books: Books): Promise<Approval[]> {
  await books.load([{ kind: 'openApprovals' }])
  return books.approvals.filter((approval) => approvalStatusAt(approval, books.now) === 'pending')
}

export async function hasRoom(books: Books, agentId: string, place: string): Promise<boolean> {
  const pending = await loadPending(books)
  const placesWithIt = (approvals: Approval[]): number =>
    new Set([place, ...approvals.map((other) => other.place)]).size
  return (
    placesWithIt(pending) <= MAX_PLACES_PER_ORGANIZATION &&
    placesWithIt(pending.filter((other) => other.agentId === agentId)) <= MAX_PLACES_PER_AGENT &&
    pending.filter((other) => other.place === place).length < MAX_APPROVALS_PER_PLACE
  )
}
