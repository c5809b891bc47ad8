import { groupBy } from '@/core/group-by'
import type { LedgerTx } from '@/ledger/ledger'
import type { ForeignTransfer } from '@/ledger/out-of-policy'
import { NETWORKS } from '@/chains/networks'
import { FEE_MANAGER } from '../mpp/messages/terms'
import type { WatchedWallet } from './wallets'

/**
 * Of the transfers out of a wallet, those that a gateway announced: for each withdrawal its one transfer, and on Tempo
 * its transaction's fee. The fee counts even if the transaction reverted and so moved nothing else.
 */
export async function findWithdrawals(
  { db, organizationId }: LedgerTx,
  { network, address }: WatchedWallet,
  transfers: ForeignTransfer[],
): Promise<ForeignTransfer[]> {
  if (transfers.length === 0) return []
  const byTransaction = groupBy(transfers, ({ transaction }) => transaction)
  const announced = await db.withdrawal.findMany({
    where: { organizationId, network, transaction: { in: [...byTransaction.keys()] }, wallet: { address } },
  })
  return announced.flatMap(({ transaction, asset, payTo, amountMicros }) => {
    const moves: ForeignTransfer[] = byTransaction.get(transaction) ?? []
    const sent = moves.find(
      (move) => move.asset === asset && move.payTo === payTo && move.amountMicros === amountMicros,
    )
    // Tempo charges the fee last.
    const last = moves.at(-1)
    const fee = NETWORKS[network].protocol === 'mpp' && last !== sent && last?.payTo === FEE_MANAGER ? last : undefined
    return [sent, fee].filter((move) => move !== undefined)
  })
}
