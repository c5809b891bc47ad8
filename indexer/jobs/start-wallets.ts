import { addMs, MINUTE_MS, SECOND_MS, startOf } from '@/core/time'
import { moveCursors } from '@/rails/chain/cursors'
import { findEarlierWatchEnds, type WatchedWallet } from '@/rails/chain/wallets'
import { findBlockAt } from '../locate/find-block'
import type { Tip } from '../locate/sources'
import { readBlock } from '../rpc/blocks'
import { readState } from '../rpc/state'
import type { Pass, Progress } from './pass'

const MARGIN_MS = 10 * SECOND_MS

/** Gives the newest wallets their first cursor, a little before their registration by the chain's clock. */
export async function startWallets(pass: Pass, wallets: WatchedWallet[], tip: Tip): Promise<Progress> {
  const { services, network, sources } = pass
  const clockOffsetMs = await sources.freshestClockOffsetMs(tip)
  // Whole minutes, so that wallets which were registered together share their requests.
  const minuteOf = ({ registeredAt }: WatchedWallet): number => startOf(registeredAt, MINUTE_MS).getTime()
  const minute = wallets.map(minuteOf).reduce((a, b) => Math.max(a, b))
  const starting = wallets.filter((wallet) => minuteOf(wallet) === minute)

  // If the chain's clock is ahead, it may have jumped after a payment was made. Start early enough to find it.
  const mayHavePaid = starting.some(({ id }) => pass.expiries.has(id))
  const shiftMs = mayHavePaid ? Math.min(clockOffsetMs, 0) : clockOffsetMs
  const first = await findBlockAt(tip.endpoint, tip.confirmed, addMs(new Date(minute), shiftMs - MARGIN_MS))
  // An address that is registered again resumes where its earlier watch ended, so no block is counted twice.
  const ends = await findEarlierWatchEnds(services.db, starting, first.number, tip.confirmed.number)
  const startOfWatch = ({ id }: WatchedWallet): bigint => ends.get(id) ?? first.number
  for (const number of new Set(starting.map(startOfWatch))) {
    const cursor = number === first.number ? first : await readBlock(tip.endpoint, number)
    const group = starting.filter((wallet) => startOfWatch(wallet) === number)
    const addresses = group.map(({ address }) => address)
    const { balances } = await readState(tip.endpoint, network, cursor, addresses)
    const moves = group.map((wallet) => {
      const micros = balances.get(wallet.address)?.micros
      const checked = micros === undefined ? undefined : { number, micros }
      return {
        wallet,
        to: { cursor, loggedMicros: micros, checked },
        clockOffsetMs,
        reading: { block: cursor, micros },
      }
    })
    await moveCursors(services.db, moves, await services.ledger.now(), clockOffsetMs)
  }
  return 'more'
}
