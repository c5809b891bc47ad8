import { type NetworkId, NETWORKS } from '@/chains/networks'
import type { MoneyKind } from '@/core/money'
import { MINUTE_MS } from '@/core/time'
import type { ChainStatus } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'
import { isoOrNull } from '../procedures/view'

const STALE_AFTER_MS = 2 * MINUTE_MS

/** In any state but `ok`, payments on the network keep their budget reserved. Cards and refunds do not wait for it. */
export interface ChainHealth {
  network: NetworkId
  money: MoneyKind
  /** `stale`: no indexer is running, or it is still catching up. */
  state: 'ok' | 'failing' | 'stale' | 'never_run'
  caughtUpAt: string | null
  problem: string | null
  problemSince: string | null
}

function stateOf(status: ChainStatus | undefined, now: Date): ChainHealth['state'] {
  if (status?.problem) return 'failing'
  if (!status?.caughtUpAt) return 'never_run'
  return now.getTime() - status.caughtUpAt.getTime() > STALE_AFTER_MS ? 'stale' : 'ok'
}

/** For each network on which the organization has a wallet. */
export async function readChainHealth({ db, organizationId }: Scope, now: Date): Promise<ChainHealth[]> {
  const [watched, statuses] = await Promise.all([
    db.wallet.groupBy({ by: ['network'], where: { organizationId } }),
    db.chainStatus.findMany(),
  ])
  return Object.values(NETWORKS)
    .filter(({ id }) => watched.some(({ network }) => network === id))
    .map(({ id, money }) => {
      const status = statuses.find(({ network }) => network === id)
      return {
        network: id,
        money,
        state: stateOf(status, now),
        caughtUpAt: isoOrNull(status?.caughtUpAt),
        problem: status?.problem ?? null,
        problemSince: isoOrNull(status?.problemSince),
      }
    })
}
