import { addMs, SECOND_MS } from '@/core/time'
import { BALANCE_FRESH_SECONDS } from '@/ledger/authorize/judge'
import { bookNews, type WalletNews } from '@/rails/chain/book-news'
import { forgetWallet } from '@/rails/chain/forget-wallet'
import type { Block, BlockId } from '@/rails/chain/news'
import { tryEach } from '@/rails/chain/try-each'
import { type Followed, isPastRetirement, isUnexplained, type Position } from '@/rails/chain/wallets'
import type { Tip } from '../locate/source'
import { assertSameFork } from '../rpc/blocks'
import { isRpcProblem, rpcProblem } from '../rpc/problem'
import { netMicros } from '../scan/flows'
import { type Activity, type Scan, scan } from '../scan/scan'
import type { Pass, Progress } from './context'
import { isDue, releaseLapsed } from './release-lapsed'
import { undoReorg } from './undo-reorg'

const FRESH_MS = BALANCE_FRESH_SECONDS * SECOND_MS

/** Wallets at the same cursor. */
export interface Group {
  cursor: BlockId
  wallets: Followed[]
  /** No wallet is elsewhere, so none would catch up with these if they moved. */
  isAlone: boolean
}

/** Takes a group one scan towards the confirmed block, or back to where a reorg forked. */
export async function advance(pass: Pass, group: Group, tip: Tip): Promise<Progress> {
  const { cursor } = group
  if (tip.head.number < cursor.number) throw rpcProblem(tip.endpoint.label, 'lagging')
  try {
    if (tip.confirmed.number > cursor.number) return await readOn(pass, group, tip)
    if (tip.confirmed.hash === cursor.hash) await finish(pass, group.wallets, tip)
    else await assertSameFork(tip.endpoint, cursor)
    // Without a new block no balance was stored, and the node may have stalled.
    return 'soon'
  } catch (error) {
    if (!isRpcProblem(error, 'other_fork') || !(await pass.sources.confirmsReorg(tip, cursor))) throw error
    await undoReorg(pass, group.wallets, tip)
    return 'more'
  }
}

async function readOn(pass: Pass, { cursor, wallets, isAlone }: Group, tip: Tip): Promise<Progress> {
  const { services, network, blockTimes } = pass
  const openings = wallets.map(({ address, position }) => ({ address, openingMicros: position.loggedMicros }))
  const query = { network, wallets: openings, from: cursor.number + 1n, until: tip.confirmed, cursor }
  const found = await scan(tip.endpoint, { ...query, cursorTime: blockTimes.get(cursor.hash), withinMonth: true })
  blockTimes.set(found.end.hash, found.end.time)
  const caughtUp = found.end.number === tip.confirmed.number
  const news = wallets.map((wallet) => toNews(wallet, found, caughtUp))

  // Reading a few quiet blocks again costs less than a write for each wallet at each poll.
  const now = await services.ledger.now()
  const isCheapToRepeat = caughtUp && isAlone && found.rangeCount === 1
  if (isCheapToRepeat && news.every((item) => canWait(pass, item, found.end, now))) return 'done'
  const arrived = await bookNews(services, news, tip.clockOffsetMs)
  if (!caughtUp) return 'more'
  const current = news.filter(({ wallet }) => arrived.has(wallet.id))
  await finish(
    pass,
    current.map(({ wallet, to }) => ({ ...wallet, position: to })),
    tip,
  )
  return current.length < news.length || news.some((item) => needsAnotherPoll(item, now)) ? 'soon' : 'done'
}

/** Logs have just turned out to be missing, or a balance that decisions still go by could not be read. */
function needsAnotherPoll({ wallet: { position, balanceAt }, to, balance }: WalletNews, now: Date): boolean {
  if (isUnexplained(to) && !isUnexplained(position)) return true
  return !balance && balanceAt !== null && balanceAt > addMs(now, -FRESH_MS)
}

function toNews(wallet: Followed, { end, activityOf }: Scan, caughtUp: boolean): WalletNews {
  const activity = activityOf(wallet.address)
  const { events, flows, balance } = activity
  const positionAt = (cursor: BlockId): Position => checkBalances(wallet.position, activity, cursor)
  const reading = { block: end, micros: balance?.micros }
  return { wallet, to: positionAt(end), events, flows, reading, positionAt, balance: caughtUp ? balance : undefined }
}

/** Holds the logs against each balance up to a new cursor. One that they miss leaves the wallet unexplained. */
function checkBalances(start: Position, { flows, checkpoints }: Activity, cursor: BlockId): Position {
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

function canWait(pass: Pass, { wallet, to, events, balance }: WalletNews, end: Block, now: Date): boolean {
  const isSame = wallet.balanceMicros === balance?.micros && wallet.position.loggedMicros === to.loggedMicros
  // The stored balance must outlast the wait for the next poll, with a quarter of its life to spare for a slow one.
  const oldestMs = Math.min(FRESH_MS / 3, 0.75 * FRESH_MS - pass.pollMs)
  const isFresh = wallet.balanceAt !== null && wallet.balanceAt > addMs(now, -oldestMs)
  return events.length === 0 && isSame && isFresh && !wallet.retiredAt && !isDue(pass, wallet, end)
}

/** For wallets whose cursor is the confirmed block, whose state even a pruning node still has. */
async function finish(pass: Pass, wallets: Followed[], tip: Tip): Promise<void> {
  const finishOne = async (wallet: Followed): Promise<void> => {
    await releaseLapsed(pass, wallet, tip)
    const isOver = isPastRetirement(wallet, tip.confirmed.time, tip.clockOffsetMs)
    if (isOver && !pass.deadlines.has(wallet.id) && !isUnexplained(wallet.position))
      await forgetWallet(pass.services, wallet)
  }
  await tryEach(wallets, finishOne, isRpcProblem)
}
