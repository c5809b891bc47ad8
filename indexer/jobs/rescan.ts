import { addMs, MINUTE_MS } from '@/core/time'
import { bookUpdates } from '@/rails/chain/book-events'
import { hasCursor, hasMissingLogs, loadWallets, type Position, type WalletWithCursor } from '@/rails/chain/wallets'
import { findBlockAt } from '../locate/find-block'
import type { Tip } from '../locate/sources'
import { readBlock } from '../rpc/blocks'
import { rpcError } from '../rpc/errors'
import { netMicros, scan } from '../scan/scan'
import { JobBackoff, type Pass, type Progress } from './pass'

// An RPC node can omit logs. That shows as a balance that the logs do not add up to, or as a spent nonce without a log.

const WALLETS_PER_PASS = 2
const LOGS_MISSING =
  "The RPC leaves out logs that a wallet's balance or a spent authorization shows must exist. " +
  'The indexer keeps looking, and budget stays reserved. Add an RPC URL that keeps the full history.'

/** Rescans past blocks for each wallet with missing logs, with back-off, until the logs are found. */
export class Rescanner {
  private readonly rescans = new Map<string, Rescan & { hasEnded?: boolean }>()
  private readonly failed = new JobBackoff(MINUTE_MS)
  private readonly foundNothing = new JobBackoff(5 * MINUTE_MS)

  get problem(): string | undefined {
    return this.foundNothing.problem ?? this.failed.problem
  }

  /** When the next rescan is due, by `performance.now()`. */
  get retryAt(): number {
    const dueAt = (id: string): number => Math.max(this.foundNothing.retryAtOf(id), this.failed.retryAtOf(id))
    return [...this.rescans.keys()].reduce((first, id) => Math.min(first, dueAt(id)), Infinity)
  }

  async run(pass: Pass, wallets: WalletWithCursor[]): Promise<Progress> {
    const { services, network, expiries, missingLogSince } = pass
    for (const id of missingLogSince.keys()) if (!expiries.has(id)) missingLogSince.delete(id)
    const incompleteIds = wallets
      .filter(({ id, position }) => hasMissingLogs(position) || missingLogSince.has(id))
      .map(({ id }) => id)
    this.startNextRounds(pass, incompleteIds)
    const ready = incompleteIds.filter((id) => !this.failed.isWaiting(id) && !this.foundNothing.isWaiting(id))
    if (ready.length === 0) return 'done'

    let progress: Progress = 'done'
    // Reload the wallets, because this pass has moved their cursors.
    for (const wallet of (await loadWallets(services.db, network.id, ready.slice(0, WALLETS_PER_PASS))).filter(
      hasCursor,
    )) {
      const rescan = this.rescans.get(wallet.id) ?? { round: 0 }
      this.rescans.set(wallet.id, rescan)
      // Start at the second URL, because the first is the likeliest to have omitted the logs.
      const result = await this.failed.attempt(
        pass,
        wallet.id,
        (tip) => rescanBlocks(pass, wallet, rescan, tip),
        rescan.round + 1,
      )
      if (result !== 'failed') progress = 'more'
      if (result !== 'done') continue
      rescan.hasEnded = true
      // The next pass checks the wallet's expired payments again, and restores this entry if a log is still missing.
      missingLogSince.delete(wallet.id)
    }
    return progress
  }

  private startNextRounds({ services, network }: Pass, incompleteIds: string[]): void {
    this.failed.keepOnly(incompleteIds)
    this.foundNothing.keepOnly(incompleteIds)
    for (const [walletId, { round, hasEnded }] of this.rescans) {
      if (!incompleteIds.includes(walletId)) this.rescans.delete(walletId)
      else if (hasEnded) {
        if (round === 0) services.log.warn({ network: network.id, walletId }, 'Logs of a wallet are missing')
        this.rescans.set(walletId, { round: round + 1 })
        this.foundNothing.recordFailure(walletId, LOGS_MISSING)
      }
    }
  }
}

const MIN_RANGE_BLOCKS = 10n

/** The last block that a rescan has read, with the balance that the logs add up to there. */
interface RescanPosition {
  number: bigint
  micros?: bigint
}

/** One wallet's rescan of blocks behind its cursor. It is kept in memory, and starts over after a restart. */
export interface Rescan {
  /** How many rescans have already finished in vain. Each round uses another URL and another range length. */
  round: number
  at?: RescanPosition
}

/** Rescans one run of blocks, and books the logs that a node omitted. Returns `done` on reaching the cursor. */
async function rescanBlocks(pass: Pass, wallet: WalletWithCursor, rescan: Rescan, tip: Tip): Promise<Progress> {
  const { address, position } = wallet
  const { cursor, checked } = position
  const until = await readBlock(tip.endpoint, cursor.number)
  if (until.hash !== cursor.hash) throw rpcError(tip.endpoint.label, 'other_fork')
  const at = (rescan.at ??= await findStart(pass, wallet, tip))
  if (at.number >= cursor.number) return 'done'

  // Stop at the last reconciled block on the way: its known balance lets the logs after it be checked.
  const maxBlocks = checked && at.number < checked.number ? checked.number - at.number : undefined
  const shortened = tip.endpoint.range.blocks >> BigInt(4 * (rescan.round % 4))
  const maxBlocksPerRange = shortened > MIN_RANGE_BLOCKS ? shortened : MIN_RANGE_BLOCKS
  const openingMicros = at.number === checked?.number ? checked.micros : at.micros
  const query = { network: pass.network, wallets: [{ address, openingMicros }], from: at.number + 1n, until, cursor }
  const { end, activityOf } = await scan(tip.endpoint, { ...query, maxBlocks, maxBlocksPerRange })

  const { events, flows, checkpoints } = activityOf(address)
  const loggedAt = (number: bigint): bigint | undefined =>
    openingMicros === undefined ? undefined : openingMicros + netMicros(flows, number)
  const explained = checkpoints.findLast(({ number, micros }) => micros === loggedAt(number))
  const to: Position = { ...position }
  if (explained && explained.number > (checked?.number ?? 0n)) {
    to.checked = explained
    if (explained.number === cursor.number) to.loggedMicros = explained.micros
  }
  const update = { wallet, to, events, flows, positionAt: () => position }
  if ((await bookUpdates(pass.services, [update], tip.clockOffsetMs)).size === 0) return 'more'
  rescan.at = { number: end.number, micros: loggedAt(end.number) }
  return end.number === cursor.number ? 'done' : 'more'
}

async function findStart(pass: Pass, { id, position }: WalletWithCursor, tip: Tip): Promise<RescanPosition> {
  const unexplainedFrom = hasMissingLogs(position) ? position.checked?.number : undefined
  const allowedAt = pass.missingLogSince.get(id)
  if (!allowedAt) return { number: unexplainedFrom ?? position.cursor.number }
  const time = addMs(allowedAt, Math.min(tip.clockOffsetMs, 0) - MINUTE_MS)
  const { number } = await findBlockAt(tip.endpoint, tip.confirmed, time)
  return { number: unexplainedFrom !== undefined && unexplainedFrom < number ? unexplainedFrom : number }
}
