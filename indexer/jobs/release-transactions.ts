import { chunk } from 'es-toolkit'
import { addMs, SECOND_MS } from '@/core/time'
import { bookNews } from '@/rails/chain/book-news'
import { type DuePayment, findDue, releaseUnused } from '@/rails/chain/lapses'
import { type ChainEvent, EFFECTS_PER_TRANSACTION } from '@/rails/chain/news'
import type { Followed } from '@/rails/chain/wallets'
import { findBlockAt } from '../locate/find-block'
import type { Tip } from '../locate/source'
import { assertUnmoved } from '../rpc/blocks'
import { sumFlows } from '../scan/flows'
import { placeSteps } from '../scan/read-events'
import { readSteps } from '../scan/read-transactions'
import type { Step } from '../scan/step'
import type { Pass } from './context'

/** Tempo takes no transaction with an expiring nonce that has longer to live. */
const LONGEST_LIFE_MS = 300 * SECOND_MS
const CLOCK_MARGIN_MS = 5 * SECOND_MS
/** Payments that ran out this close together share one reading of the blocks. A pass makes one for each wallet. */
const SHARED_READING_MS = 60 * SECOND_MS

/**
 * Releases a wallet's Tempo payments that have run out. No state tells whether an expiring nonce was used, and an equal
 * deposit can hide a missing log from the balance, so the proof is the blocks in which they could have landed.
 */
export async function releaseTransactions(pass: Pass, wallet: Followed, tip: Tip): Promise<void> {
  const { services } = pass
  const due = await findFirstDue(pass, wallet, tip)
  if (due.length === 0) return
  const events = await findInBodies(pass, wallet, due, tip)
  const { position } = wallet
  const news = { wallet, to: position, events, flows: sumFlows(events, []), positionAt: () => position }
  if (events.length > 0 && (await bookNews(services, [news], tip.clockOffsetMs)).size === 0) return
  const ids = due.map(({ id }) => id)
  for (const batch of chunk(ids, EFFECTS_PER_TRANSACTION)) await releaseUnused(services, wallet, tip.confirmed, batch)
}

/** The first payment to have run out, and those that share its reading. */
async function findFirstDue({ services: { db } }: Pass, wallet: Followed, { confirmed }: Tip): Promise<DuePayment[]> {
  const due: DuePayment[] = []
  for (;;) {
    const page = await findDue(db, wallet, confirmed, due.at(-1))
    const first = due[0] ?? page[0]
    const shared = first
      ? page.filter(({ validBefore }) => validBefore <= addMs(first.validBefore, SHARED_READING_MS))
      : []
    due.push(...shared)
    if (shared.length < EFFECTS_PER_TRANSACTION) return due
  }
}

/** A time of the chain's before any block that could have taken the payment. */
function timeBefore({ createdAt, validBefore }: DuePayment, wallet: Followed, tip: Tip): number {
  const earliest = validBefore.getTime() - LONGEST_LIFE_MS
  const allowedAt = createdAt.getTime() + Math.min(Number(wallet.clockOffsetMs), tip.clockOffsetMs, 0)
  // Our clock may have run ahead when it was allowed. Where logs may be missing, nothing rests on it.
  const addsUp = wallet.position.checked?.number === wallet.position.cursor.number
  return (addsUp ? Math.max(allowedAt, earliest) : earliest) - CLOCK_MARGIN_MS
}

/** What the wallet's transactions with these payments' memos did, without asking for any log. */
async function findInBodies(pass: Pass, wallet: Followed, payments: DuePayment[], tip: Tip): Promise<ChainEvent[]> {
  const { endpoint, confirmed } = tip
  const from = payments.reduce((least, payment) => Math.min(least, timeBefore(payment, wallet, tip)), Infinity)
  const last = await findBlockAt(endpoint, confirmed, payments.at(-1)?.validBefore ?? confirmed.time)

  const memos = new Set(payments.map(({ reference }) => reference))
  const steps: Step[] = []
  for (const { hash, memo } of await pass.bodies.sentBy(endpoint, wallet.address, new Date(from), last))
    if (memos.has(memo)) steps.push(...(await readSteps(endpoint, pass.network, hash, wallet.address)))
  const events = await placeSteps(endpoint, steps, last)
  await assertUnmoved(endpoint, confirmed)
  return events
}
