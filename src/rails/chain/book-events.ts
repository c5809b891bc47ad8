import { difference } from 'es-toolkit'
import { NETWORKS } from '@/chains/networks'
import type { Payment } from '@/generated/prisma/client'
import { loadPayments } from '@/ledger/budget'
import type { LedgerTx } from '@/ledger/ledger'
import { type ForeignTransfer, recordTransfers, recordWithdrawals, undoTransfers } from '@/ledger/out-of-policy'
import type { Services } from '@/ledger/services'
import { bookTransactions } from '../mpp/settle'
import { bookAuthorizations } from '../x402/settle'
import { compactDeposits, type CursorMove, markBlocks, moveCursors } from './cursors'
import { type BlockId, type ChainEvent, EFFECTS_PER_TRANSACTION, type Flow } from './events'
import { loadWallets, type Position, type WalletWithCursor, wasWatchedAt, type WatchedWallet } from './wallets'
import { findWithdrawals } from './withdrawals'

/** What a scan found for one wallet, and where its cursor moves to. */
export interface WalletUpdate extends CursorMove {
  wallet: WalletWithCursor
  events: ChainEvent[]
  flows: Flow[]
  /** The wallet's position once the events up to this block are booked. */
  positionAt(block: BlockId): Position
}

/**
 * Books each wallet's events in the transaction that moves its cursor. Returns the ids of the wallets that reached
 * their new position, which leaves out those that another indexer moved first.
 */
export async function bookUpdates(
  services: Services,
  updates: WalletUpdate[],
  clockOffsetMs: number,
): Promise<Set<string>> {
  const quiet = updates.filter(({ events }) => events.length === 0)
  const movedIds = await moveCursors(services.db, quiet, await services.ledger.now(), clockOffsetMs)
  const eventful = updates.filter(({ events }) => events.length > 0)
  await tryEach(new Set(eventful.map(({ wallet }) => wallet.organizationId)), async (organizationId) => {
    let waiting = eventful.filter(({ wallet }) => wallet.organizationId === organizationId)
    while (waiting.length > 0) {
      const booked = await bookSlices(services, organizationId, takeSlices(waiting), clockOffsetMs)
      for (const { wallet } of booked.finished) movedIds.add(wallet.id)
      waiting = [...booked.remainders, ...waiting.slice(booked.tried)]
    }
  })
  for (const { wallet, to } of updates.filter((item) => movedIds.has(item.wallet.id) && mayHaveDepositsToCompact(item)))
    await compactDeposits(services.db, wallet.id, to.cursor)
  return movedIds
}

/** True if this update reconciles blocks that can hold deposits: its own, or earlier unreconciled ones. */
function mayHaveDepositsToCompact({ wallet: { position }, to, flows }: WalletUpdate): boolean {
  if (to.checked?.number === position.checked?.number) return false
  return position.checked?.number !== position.cursor.number || flows.some(({ inCount }) => inCount > 0)
}

interface Slice extends CursorMove {
  events: ChainEvent[]
  remainder?: WalletUpdate
}

/** Takes as many events as fit one database transaction. A cursor lies between blocks, so no block is split. */
function takeSlices(waiting: WalletUpdate[]): Slice[] {
  const slices: Slice[] = []
  let room = EFFECTS_PER_TRANSACTION
  for (const update of waiting) {
    const last = update.events[room - 1]?.block
    const end = last ? update.events.findIndex(({ block }) => block.number > last.number) : -1
    if (last && end !== -1) {
      const to = update.positionAt(last)
      const flows = update.flows.filter(({ blockNumber }) => blockNumber <= last.number)
      const later = { events: update.events.slice(end), flows: update.flows.slice(flows.length) }
      const remainder = { ...update, ...later, wallet: { ...update.wallet, position: to } }
      return [...slices, { wallet: update.wallet, to, events: update.events.slice(0, end), flows, remainder }]
    }
    slices.push(update)
    // The SQL that each wallet needs costs about as much as 25 events.
    room -= update.events.length + 25
    if (room <= 0) break
  }
  return slices
}

function bookSlices(
  { ledger }: Services,
  organizationId: string,
  slices: Slice[],
  clockOffsetMs: number,
): Promise<{ tried: number; finished: Slice[]; remainders: WalletUpdate[] }> {
  return ledger.record(organizationId, async (tx) => {
    const moved = await moveCursors(tx.db, slices, tx.now, clockOffsetMs)
    const won = slices.filter(({ wallet }) => moved.has(wallet.id))
    for (const { wallet, events } of won) {
      // Reload the wallet under the lock: it may have been retired or registered again since the scan began.
      for (const current of await loadWallets(tx.db, wallet.network, [wallet.id]))
        await bookEvents(tx, current, events, clockOffsetMs)
    }
    const remainders = won.flatMap(({ remainder }) => remainder ?? [])
    return { tried: slices.length, finished: won.filter(({ remainder }) => !remainder), remainders }
  })
}

/**
 * Books one wallet's events. The rail settles or releases the payments that they match, and any other transfer that no
 * gateway announced is recorded as made outside policy. Booking an event twice changes nothing.
 */
async function bookEvents(
  tx: LedgerTx,
  wallet: WatchedWallet,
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
    // Skip transfers made while the wallet was not registered, unless they used one of our payments' nonces.
    if (!(reference && payments.has(reference)) && !wasWatchedAt(wallet, block.time, clockOffsetMs)) return []
    return [{ ...transfer, reference, transaction, blockNumber: block.number, blockTime: block.time }]
  })
  await removeFalseForeignTransfers(tx, wallet, [...ours])
  const withdrawals = await findWithdrawals(tx, wallet, foreign)
  await recordWithdrawals(tx, wallet, withdrawals)
  await recordTransfers(tx, wallet, difference(foreign, withdrawals))
  const blocks = events.map(({ block }) => block)
  await markBlocks(tx.db, wallet.id, blocks, tx.now)
}

async function loadByReference(
  tx: LedgerTx,
  wallet: WatchedWallet,
  events: ChainEvent[],
): Promise<Map<string | null, Payment>> {
  const references = [...new Set(events.flatMap(({ reference }) => reference ?? []))]
  // Match the wallet and the network too: the same nonce used elsewhere says nothing about our payment.
  const found = await tx.db.$queryRaw<{ id: string }[]>`
    SELECT p.id FROM unnest(${references}::text[]) AS wanted(reference),
      LATERAL (SELECT id, organization_id, network, wallet_address FROM payments WHERE reference = wanted.reference LIMIT 1) p
    WHERE p.organization_id = ${tx.organizationId} AND p.network = ${wallet.network} AND p.wallet_address = ${wallet.address}`
  const ids = found.map(({ id }) => id)
  return new Map((await loadPayments(tx.books, ids)).map((payment) => [payment.reference, payment]))
}

/** Removes transfers that were recorded as foreign only because a node had omitted the log of our nonce. */
async function removeFalseForeignTransfers(
  tx: LedgerTx,
  { organizationId, network }: WatchedWallet,
  ours: ChainEvent[],
): Promise<void> {
  if (ours.length === 0) return
  const transaction = { in: ours.map((event) => event.transaction) }
  const logs = new Set(ours.map((event) => `${event.transaction} ${event.transfer?.logIndex}`))
  const flagged = await tx.db.transfer.findMany({ where: { organizationId, network, transaction } })
  const wrongly = flagged.filter((transfer) => logs.has(`${transfer.transaction} ${transfer.logIndex}`))
  await undoTransfers(tx, wrongly, 'ours')
}

/** Tries every item before throwing the first error, so that one organization's failure does not block others. */
export async function tryEach<Item>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<void>,
  isFatal: (error: unknown) => boolean = () => false,
): Promise<void> {
  const errors: unknown[] = []
  for (const item of items) {
    await work(item).catch((error: unknown) => {
      if (isFatal(error)) throw error
      errors.push(error)
    })
  }
  if (errors.length > 0) throw errors[0]
}
