import { NETWORKS } from '@/chains/networks'
import type { Payment } from '@/generated/prisma/client'
import { loadPayments } from '@/ledger/budget'
import type { LedgerTx } from '@/ledger/ledger'
import { type ForeignTransfer, recordTransfers, undoTransfers } from '@/ledger/out-of-policy'
import { bookTransactions } from '../mpp/settle'
import { bookAuthorizations } from '../x402/settle'
import { markBlocks } from './move-cursors'
import type { ChainEvent } from './news'
import { wasWatchedAt, type Watched } from './wallets'

/** Turns what one wallet did into ledger calls. An event that is in the books already changes nothing. */
export async function bookEvents(
  tx: LedgerTx,
  wallet: Watched,
  events: ChainEvent[],
  clockOffsetMs: number,
): Promise<void> {
  const payments = await loadByReference(tx, wallet, events)
  const isTempo = NETWORKS[wallet.network].protocol === 'mpp'
  const ours = new Set(
    isTempo ? await bookTransactions(tx, events, payments) : bookAuthorizations(tx, events, payments),
  )
  const foreign = events.flatMap((event): ForeignTransfer[] => {
    const { block, transaction, reference, transfer } = event
    if (ours.has(event) || !transfer || transfer.amountMicros === 0n || transfer.payTo === wallet.address) return []
    // Whenever our own nonce moves money, that money takes the place of the budget given back.
    if (!(reference && payments.has(reference)) && !wasWatchedAt(wallet, block.time, clockOffsetMs)) return []
    return [{ ...transfer, reference, transaction, blockNumber: block.number, blockTime: block.time }]
  })
  await unflag(tx, wallet, [...ours])
  await recordTransfers(tx, wallet, foreign)
  const blocks = events.map(({ block }) => block)
  await markBlocks(tx.db, wallet.id, blocks, tx.now)
}

async function loadByReference(
  tx: LedgerTx,
  wallet: Watched,
  events: ChainEvent[],
): Promise<Map<string | null, Payment>> {
  const references = [...new Set(events.flatMap(({ reference }) => reference ?? []))]
  // A nonce is spent for one authorizer on one chain. The same bytes elsewhere say nothing of our payment.
  const found = await tx.db.$queryRaw<{ id: string }[]>`
    SELECT p.id FROM unnest(${references}::text[]) AS wanted(reference),
      LATERAL (SELECT id, organization_id, network, wallet_address FROM payments WHERE reference = wanted.reference LIMIT 1) p
    WHERE p.organization_id = ${tx.organizationId} AND p.network = ${wallet.network} AND p.wallet_address = ${wallet.address}`
  const ids = found.map(({ id }) => id)
  return new Map((await loadPayments(tx.books, ids)).map((payment) => [payment.reference, payment]))
}

/** A node that once left out the log of our nonce made the payment's transfer look foreign. */
async function unflag(tx: LedgerTx, { organizationId, network }: Watched, ours: ChainEvent[]): Promise<void> {
  if (ours.length === 0) return
  const transaction = { in: ours.map((event) => event.transaction) }
  const logs = new Set(ours.map((event) => `${event.transaction} ${event.transfer?.logIndex}`))
  const flagged = await tx.db.transfer.findMany({ where: { organizationId, network, transaction } })
  const wrongly = flagged.filter((transfer) => logs.has(`${transfer.transaction} ${transfer.logIndex}`))
  await undoTransfers(tx, wrongly, 'ours')
}
