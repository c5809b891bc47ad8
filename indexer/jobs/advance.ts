import type { Hex } from '@/chains/networks'
import { addMs, SECOND_MS } from '@/core/time'
import { BALANCE_FRESH_SECONDS } from '@/ledger/authorize/judge'
import { bookUpdates, tryEach, type WalletUpdate } from '@/rails/chain/book-events'
import type { Block, BlockId } from '@/rails/chain/events'
import { type Fork, rollBackToFork } from '@/rails/chain/roll-back'
import {
  deleteRetiredWallet,
  hasMissingLogs,
  isPastRetirement,
  type Position,
  type WalletWithCursor,
} from '@/rails/chain/wallets'
import type { Tip } from '../locate/sources'
import { assertSameFork, assertStillOnChain, hasBlock, readBlock } from '../rpc/blocks'
import { isRpcError, rpcError } from '../rpc/errors'
import { readState } from '../rpc/state'
import { type Activity, netMicros, type Scan, scan } from '../scan/scan'
import type { Pass, Progress } from './pass'
import { hasExpiredPayment, releaseExpired } from './release-expired'

const FRESH_MS = BALANCE_FRESH_SECONDS * SECOND_MS

/** Wallets whose cursors are at the same block, so that one scan serves them all. */
export interface Group {
  cursor: BlockId
  wallets: WalletWithCursor[]
  /** This is the network's only group. With several, cursors are always stored, so that the groups can merge. */
  isOnlyGroup: boolean
}

/** Scans a group's next blocks and books their events. After a reorg, rolls the group back to the fork instead. */
export async function advance(pass: Pass, group: Group, tip: Tip): Promise<Progress> {
  const { cursor } = group
  if (tip.head.number < cursor.number) throw rpcError(tip.endpoint.label, 'lagging')
  try {
    if (tip.confirmed.number > cursor.number) return await scanAndBook(pass, group, tip)
    if (tip.confirmed.hash === cursor.hash) await cleanUpWallets(pass, group.wallets, tip)
    else await assertSameFork(tip.endpoint, cursor)
    // No new block means that no balance was stored. The node may have stalled, so poll again soon.
    return 'soon'
  } catch (error) {
    if (!isRpcError(error, 'other_fork') || !(await pass.sources.confirmsReorg(tip, cursor))) throw error
    await undoReorg(pass, group.wallets, tip)
    return 'more'
  }
}

async function scanAndBook(pass: Pass, { cursor, wallets, isOnlyGroup }: Group, tip: Tip): Promise<Progress> {
  const { services, network, blockTimes } = pass
  const openings = wallets.map(({ address, position }) => ({ address, openingMicros: position.loggedMicros }))
  const query = { network, wallets: openings, from: cursor.number + 1n, until: tip.confirmed, cursor }
  const found = await scan(tip.endpoint, { ...query, cursorTime: blockTimes.get(cursor.hash), withinMonth: true })
  blockTimes.set(found.end.hash, found.end.time)
  const caughtUp = found.end.number === tip.confirmed.number
  const updates = wallets.map((wallet) => toUpdate(wallet, found, caughtUp))

  // Leave the cursors where they are: rereading a few empty blocks is cheaper than a write per wallet per poll.
  const now = await services.ledger.now()
  const isCheapToRepeat = caughtUp && isOnlyGroup && found.rangeCount === 1
  if (isCheapToRepeat && updates.every((update) => canSkipWrite(pass, update, found.end, now))) return 'done'
  const movedIds = await bookUpdates(services, updates, tip.clockOffsetMs)
  if (!caughtUp) return 'more'
  const current = updates.filter(({ wallet }) => movedIds.has(wallet.id))
  await cleanUpWallets(
    pass,
    current.map(({ wallet, to }) => ({ ...wallet, position: to })),
    tip,
  )
  return current.length < updates.length || updates.some((update) => needsAnotherPoll(update, now)) ? 'soon' : 'done'
}

/** True if logs have just been found missing, or a balance that decisions still use could not be refreshed. */
function needsAnotherPoll({ wallet: { position, balanceAt }, to, balance }: WalletUpdate, now: Date): boolean {
  if (hasMissingLogs(to) && !hasMissingLogs(position)) return true
  return !balance && balanceAt !== null && balanceAt > addMs(now, -FRESH_MS)
}

function toUpdate(wallet: WalletWithCursor, { end, activityOf }: Scan, caughtUp: boolean): WalletUpdate {
  const activity = activityOf(wallet.address)
  const { events, flows, balance } = activity
  const positionAt = (cursor: BlockId): Position => reconcileBalances(wallet.position, activity, cursor)
  const reading = { block: end, micros: balance?.micros }
  return { wallet, to: positionAt(end), events, flows, reading, positionAt, balance: caughtUp ? balance : undefined }
}

/** Reconciles the logs with each balance up to `cursor`. A mismatch drops `loggedMicros`: logs are missing. */
function reconcileBalances(start: Position, { flows, checkpoints }: Activity, cursor: BlockId): Position {
  let { checked, loggedMicros: opening } = start
  for (const checkpoint of checkpoints.filter(({ number }) => number <= cursor.number)) {
    const impliedOpening = checkpoint.micros - netMicros(flows, checkpoint.number)
    if (checked && opening !== impliedOpening) return { cursor, checked }
    checked = checkpoint
    opening = impliedOpening
  }
  const loggedMicros = opening === undefined ? undefined : opening + netMicros(flows, cursor.number)
  return { cursor, checked, loggedMicros }
}

function canSkipWrite(pass: Pass, { wallet, to, events, balance }: WalletUpdate, end: Block, now: Date): boolean {
  const isSame = wallet.balanceMicros === balance?.micros && wallet.position.loggedMicros === to.loggedMicros
  // The stored balance must stay fresh until the next poll, with a margin of a quarter in case that poll is slow.
  const oldestMs = Math.min(FRESH_MS / 3, 0.75 * FRESH_MS - pass.pollMs)
  const isFresh = wallet.balanceAt !== null && wallet.balanceAt > addMs(now, -oldestMs)
  return events.length === 0 && isSame && isFresh && !wallet.retiredAt && !hasExpiredPayment(pass, wallet, end)
}

/** Releases expired payments and drops retired wallets. Needs the confirmed block, whose state every node has. */
async function cleanUpWallets(pass: Pass, wallets: WalletWithCursor[], tip: Tip): Promise<void> {
  const cleanUp = async (wallet: WalletWithCursor): Promise<void> => {
    await releaseExpired(pass, wallet, tip)
    const isOver = isPastRetirement(wallet, tip.confirmed.time, tip.clockOffsetMs)
    if (isOver && !pass.expiries.has(wallet.id) && !hasMissingLogs(wallet.position))
      await deleteRetiredWallet(pass.services, wallet)
  }
  await tryEach(wallets, cleanUp, isRpcError)
}

type IsOnChain = (block: BlockId) => Promise<boolean>

/** Rolls each wallet back to its last block mark (a stored block hash) that is still on the chain. */
async function undoReorg(pass: Pass, wallets: WalletWithCursor[], { endpoint, head }: Tip): Promise<void> {
  const { services, network } = pass
  const answers = new Map<Hex, boolean>()
  const isOnChain: IsOnChain = async (block) => {
    const answer = answers.get(block.hash) ?? (await hasBlock(endpoint, block))
    answers.set(block.hash, answer)
    return answer
  }
  for (const wallet of wallets) {
    // The cursor is on the chain after all: the fork was brief, or only one of the nodes behind the URL is on it.
    if (await isOnChain(wallet.position.cursor)) return
    const fork = await findFork(pass, wallet, isOnChain)
    const { number, hash } = fork
    const state = hash && (await readState(endpoint, network, { number, hash }, [wallet.address]))
    const time = hash && (await readBlock(endpoint, number)).time
    await assertStillOnChain(endpoint, head)
    await rollBackToFork(services, wallet, {
      ...fork,
      time,
      balanceMicros: state?.balances.get(wallet.address)?.micros,
    })
    const blocks = { from: Number(wallet.position.cursor.number), to: Number(number) }
    services.log.warn({ network: network.id, walletId: wallet.id, ...blocks }, 'A reorg took a wallet back')
  }
}

/** Binary search for the last block mark that survived the reorg. Surviving marks all precede the removed ones. */
async function findFork({ services: { db } }: Pass, wallet: WalletWithCursor, isOnChain: IsOnChain): Promise<Fork> {
  const where = { walletId: wallet.id }
  let surviving: Fork | undefined
  let firstRemoved = wallet.position.cursor.number
  let [low, high] = [0, await db.blockMark.count({ where })]
  while (low < high) {
    const skip = Math.floor((low + high) / 2)
    const row = await db.blockMark.findFirst({ where, orderBy: { number: 'asc' }, skip })
    const mark = row && { number: row.number, hash: row.hash as Hex }
    if (mark && (await isOnChain(mark))) [surviving, low] = [mark, skip + 1]
    else [firstRemoved, high] = [mark?.number ?? firstRemoved, skip]
  }
  return surviving ?? { number: firstRemoved - 1n }
}
