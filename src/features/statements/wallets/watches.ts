import { type NetworkId, NETWORKS } from '@/chains/networks'
import type { MoneyKind } from '@/core/money'
import type { Month } from '@/core/month'
import type { Prisma, Wallet, WalletBalance } from '@/generated/prisma/client'
import type { Queries } from '@/platform/database'
import type { WalletReconciliation } from './reconciliation'

/** All that the indexer has stored of one address, from a registration until it let the address go. */
export interface Watch {
  walletId: string
  network: NetworkId
  address: string
  /** Missing once the watch has ended. */
  wallet?: Wallet
  /** In the order of their blocks. */
  balances: WalletBalance[]
}

/** A watch's blocks in one month: those after the opening, through the closing. */
export interface Period extends Pick<WalletReconciliation, 'begins' | 'ends'> {
  watch: Watch
  opening: WalletBalance
  closing: WalletBalance
}

export function toMicros(decimal: Prisma.Decimal | null): bigint {
  return BigInt(decimal?.toFixed() ?? 0)
}

/** By address, and the earlier watch of an address first. */
export async function loadWatches(db: Queries, organizationId: string, money?: MoneyKind): Promise<Watch[]> {
  const networks = Object.values(NETWORKS).filter((network) => !money || network.money === money)
  const where = { organizationId, network: { in: networks.map(({ id }) => id) } }
  const balances = await db.walletBalance.findMany({ where, orderBy: [{ blockNumber: 'asc' }, { isOpening: 'desc' }] })
  const watches = new Map<string, Watch>()
  const watchOf = (walletId: string, { network, address }: Wallet | WalletBalance): Watch => {
    const watch = watches.get(walletId) ?? { walletId, network: network as NetworkId, address, balances: [] }
    watches.set(walletId, watch)
    return watch
  }
  for (const balance of balances) watchOf(balance.walletId, balance).balances.push(balance)
  for (const wallet of await db.wallet.findMany({ where })) watchOf(wallet.id, wallet).wallet = wallet
  return [...watches.values()].sort((a, b) => a.address.localeCompare(b.address))
}

/** The indexer reads no range over a month's end, so a later month's balance makes this month's last one final. */
export function hasPassed({ balances }: Watch, month: Month): boolean {
  return balances.some((balance) => balance.month > month)
}

export function periodOf(watch: Watch, month: Month): Period | undefined {
  const { balances, wallet } = watch
  const before = balances.findLast((balance) => balance.month < month)
  const within = balances.filter((balance) => balance.month === month)
  const isPassed = hasPassed(watch, month)
  const opening = before ?? within[0]
  // A chain that made no block in the month closes it as it opened.
  const closing = within.at(-1) ?? (isPassed ? before : undefined)
  if (!opening || !closing) return undefined
  const ends = isPassed ? 'month_end' : wallet ? 'latest_block' : 'retirement'
  return { watch, opening, closing, begins: before ? 'month_start' : 'registration', ends }
}

/** Whether a balance has vouched for the logs up to this block. A watch ends only once one has. */
export function isCheckedThrough({ wallet }: Watch, blockNumber: bigint): boolean {
  return !wallet || (wallet.checkedBlock !== null && wallet.checkedBlock >= blockNumber)
}
