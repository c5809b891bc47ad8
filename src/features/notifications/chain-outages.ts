import { NETWORK_IDS, type NetworkId } from '@/chains/networks'
import { newId } from '@/core/ids'
import { addMs, MINUTE_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { isoOrNull } from '../procedures/view'

const OUTAGE_MS = 5 * MINUTE_MS

export type ChainOutage = { kind: 'chain'; network: NetworkId; lastReadAt: string | null }

/** Tells each organization whose budget has waited 5 minutes for a chain that nobody reads. */
export async function noticeChainOutages({ db, ledger, log }: Services): Promise<void> {
  const since = addMs(await ledger.now(), -OUTAGE_MS)
  const statuses = await db.chainStatus.findMany()
  for (const network of NETWORK_IDS) {
    const lastRead = statuses.find((status) => status.network === network)?.caughtUpAt
    if (lastRead && lastRead > since) continue
    const content: ChainOutage = { kind: 'chain', network, lastReadAt: isoOrNull(lastRead) }
    // The last reading names the outage, since it stays the same until the outage ends.
    const subject = `chain ${network} ${content.lastReadAt}`
    const untold = await db.$queryRaw<{ organizationId: string }[]>`
      SELECT id AS "organizationId" FROM organizations o
      WHERE EXISTS (SELECT FROM notification_channels WHERE organization_id = o.id)
        AND NOT EXISTS (SELECT FROM notices WHERE organization_id = o.id AND subject = ${subject})
        AND EXISTS (SELECT FROM payments
          WHERE organization_id = o.id AND closed_at IS NULL AND network = ${network} AND created_at <= ${since})`
    for (const { organizationId } of untold) {
      // Under the lock, like every notice, so that its channels cannot be removed meanwhile.
      const raised = ledger.record(organizationId, (tx) => {
        const data = { id: newId('notice'), organizationId, subject, content, createdAt: tx.now }
        return tx.db.notice.createMany({ data, skipDuplicates: true })
      })
      await raised.catch((err: unknown) => log.error({ err, organizationId }, 'An outage could not be noticed'))
    }
  }
}
