import { z } from 'zod'
import { NETWORKS } from '@/chains/networks'
import { networkSchema } from '@/chains/schemas'
import { MONEY_KINDS } from '@/core/money'
import { MINUTE_MS } from '@/core/time'
import type { ChainStatus } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'
import { isoOrNull } from '../procedures/view'

const STALE_AFTER_MS = 2 * MINUTE_MS

/** In any state but `ok`, payments on the network keep their budget reserved. Cards and refunds are not affected. */
export const chainHealthSchema = z.object({
  network: networkSchema,
  money: z.enum(MONEY_KINDS),
  state: z.enum(['ok', 'failing', 'stale', 'never_run']).describe('`stale`: the indexer is stopped, or catching up'),
  caughtUpAt: z.string().nullable(),
  problem: z.string().nullable(),
  problemSince: z.string().nullable(),
})
export type ChainHealth = z.infer<typeof chainHealthSchema>

function stateOf(status: ChainStatus | undefined, now: Date): ChainHealth['state'] {
  if (status?.problem) return 'failing'
  if (!status?.caughtUpAt) return 'never_run'
  return now.getTime() - status.caughtUpAt.getTime() > STALE_AFTER_MS ? 'stale' : 'ok'
}

/** The indexer's state on each network on which the organization has a wallet. */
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
