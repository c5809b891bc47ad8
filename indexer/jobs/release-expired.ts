import { chunk } from 'es-toolkit'
import type { X402Network } from '@/chains/networks'
import { addMs, SECOND_MS } from '@/core/time'
import { bookUpdates } from '@/rails/chain/book-events'
import { type Block, type ChainEvent, EFFECTS_PER_TRANSACTION } from '@/rails/chain/events'
import { type ExpiredPayment, findExpired, releaseUnused } from '@/rails/chain/expired-payments'
import type { WalletWithCursor, WatchedWallet } from '@/rails/chain/wallets'
import { findBlockAt } from '../locate/find-block'
import type { Tip } from '../locate/sources'
import { assertStillOnChain } from '../rpc/blocks'
import { readUnused } from '../rpc/state'
import { attachBlocks, type LogEvent, readTempoEvents } from '../scan/read-events'
import { sumFlows } from '../scan/scan'
import type { Pass } from './pass'

export function hasExpiredPayment({ expiries }: Pass, wallet: WatchedWallet, block: Block): boolean {
  const expiry = expiries.get(wallet.id)
  return expiry !== undefined && expiry <= block.time
}

/** Returns the budget of a wallet's expired payments, once the chain proves that they moved no money. */
export async function releaseExpired(pass: Pass, wallet: WalletWithCursor, tip: Tip): Promise<void> {
  const { network, missingLogSince } = pass
  if (!hasExpiredPayment(pass, wallet, tip.confirmed)) missingLogSince.delete(wallet.id)
  else if (network.protocol === 'mpp') await releaseTransactions(pass, wallet, tip)
  else await releaseAuthorizations(pass, network, wallet, tip)
}

/** Releases each expired x402 payment whose nonce is unused. With a spent nonce, it waits for its log instead. */
async function releaseAuthorizations(
  pass: Pass,
  network: X402Network,
  wallet: WalletWithCursor,
  tip: Tip,
): Promise<void> {
  const { services, missingLogSince } = pass
  const { endpoint, confirmed } = tip
  let missingSince: Date | undefined
  let expired: ExpiredPayment[] = await findExpired(services.db, wallet, confirmed)
  while (expired.length > 0) {
    const nonces = expired.map(({ reference }) => reference)
    const unused = await readUnused(endpoint, network, confirmed, wallet.address, nonces)
    const ids = expired.filter(({ reference }) => unused.has(reference)).map(({ id }) => id)
    await releaseUnused(services, wallet, confirmed, ids)
    for (const { reference, createdAt } of expired)
      if (!unused.has(reference) && (!missingSince || createdAt < missingSince)) missingSince = createdAt
    expired = await findExpired(services.db, wallet, confirmed, expired.at(-1))
  }
  if (missingSince) missingLogSince.set(wallet.id, missingSince)
  else missingLogSince.delete(wallet.id)
}

/** Tempo rejects a transaction with an expiring nonce if it is valid for longer than this. */
const LONGEST_LIFE_MS = 300 * SECOND_MS
const CLOCK_MARGIN_MS = 5 * SECOND_MS
/** Payments that expire this close together are checked in one batch. A pass checks one batch per wallet. */
const BATCH_SPAN_MS = 60 * SECOND_MS

/**
 * Releases a wallet's expired Tempo payments. Chain state does not show whether an expiring nonce was used, and an
 * equal deposit can hide a missing log from the balance check. So this reads every block that could hold them.
 */
async function releaseTransactions(pass: Pass, wallet: WalletWithCursor, tip: Tip): Promise<void> {
  const { services } = pass
  const expired = await findExpiredBatch(pass, wallet, tip)
  if (expired.length === 0) return
  const events = await findInBodies(pass, wallet, expired, tip)
  const { position } = wallet
  const update = { wallet, to: position, events, flows: sumFlows(events, []), positionAt: () => position }
  if (events.length > 0 && (await bookUpdates(services, [update], tip.clockOffsetMs)).size === 0) return
  const ids = expired.map(({ id }) => id)
  for (const batch of chunk(ids, EFFECTS_PER_TRANSACTION)) await releaseUnused(services, wallet, tip.confirmed, batch)
}

/** The earliest expired payment, and those that expired within `BATCH_SPAN_MS` of it. */
async function findExpiredBatch(
  { services: { db } }: Pass,
  wallet: WalletWithCursor,
  { confirmed }: Tip,
): Promise<ExpiredPayment[]> {
  const expired: ExpiredPayment[] = []
  for (;;) {
    const page = await findExpired(db, wallet, confirmed, expired.at(-1))
    const first = expired[0] ?? page[0]
    const shared = first ? page.filter(({ validBefore }) => validBefore <= addMs(first.validBefore, BATCH_SPAN_MS)) : []
    expired.push(...shared)
    if (shared.length < EFFECTS_PER_TRANSACTION) return expired
  }
}

/** A time, by the chain's clock, that is before every block that could include the payment. */
function timeBefore({ createdAt, validBefore }: ExpiredPayment, wallet: WalletWithCursor, tip: Tip): number {
  const earliest = validBefore.getTime() - LONGEST_LIFE_MS
  const allowedAt = createdAt.getTime() + Math.min(Number(wallet.clockOffsetMs), tip.clockOffsetMs, 0)
  // Our clock may have been ahead when the payment was allowed, so trust it only if the logs match the balance.
  const addsUp = wallet.position.checked?.number === wallet.position.cursor.number
  return (addsUp ? Math.max(allowedAt, earliest) : earliest) - CLOCK_MARGIN_MS
}

/** Finds the events of these payments by their memos in full blocks, so that an omitted log cannot hide one. */
async function findInBodies(
  pass: Pass,
  wallet: WalletWithCursor,
  payments: ExpiredPayment[],
  tip: Tip,
): Promise<ChainEvent[]> {
  const { endpoint, confirmed } = tip
  const from = payments.reduce((least, payment) => Math.min(least, timeBefore(payment, wallet, tip)), Infinity)
  const last = await findBlockAt(endpoint, confirmed, payments.at(-1)?.validBefore ?? confirmed.time)

  const memos = new Set(payments.map(({ reference }) => reference))
  const logEvents: LogEvent[] = []
  for (const { hash, memo } of await pass.bodies.sentBy(endpoint, wallet.address, new Date(from), last))
    if (memos.has(memo)) logEvents.push(...(await readTempoEvents(endpoint, pass.network, hash, wallet.address)))
  const events = await attachBlocks(endpoint, logEvents, last)
  await assertStillOnChain(endpoint, confirmed)
  return events
}
