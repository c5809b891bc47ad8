import { setTimeout as sleep } from 'node:timers/promises'
import { addMs, DAY_MS, SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import type { Tasks } from '@/platform/jobs'
import { noticeChainOutages } from './chain-outages'
import { type ChannelKey, channelKeySchema } from './channels/channel'
import { sendNext } from './send-next'

/** Longer than any budget's window, in which a notice's row is what keeps it from being raised again. */
const KEPT_MS = 40 * DAY_MS
const GRACE_MS = 5 * SECOND_MS

export interface Notifier {
  tasks: Pick<Tasks, 'send_notices' | 'tend_notices'>
  /** Lets sends finish for a few seconds. What is cut off is sent again when its lease ends. */
  stop: () => Promise<void>
}

/**
 * A job starts a channel's sending and does not wait for it. So slow channels take up no workers, and a killed server
 * leaves a short lease behind, where the queue's own lock would last for hours.
 */
export function startNotifier(services: Services): Notifier {
  const { db, ledger, log } = services
  const sending = new Set<Promise<void>>()
  let isStopping = false

  async function drain(key: ChannelKey): Promise<void> {
    let hasMore = true
    while (hasMore && !isStopping) hasMore = await sendNext(services, key)
  }

  function start(key: ChannelKey): void {
    const drained = drain(key)
      .catch((err: unknown) => log.error({ err, ...key }, 'Sending notices failed, and will be tried again'))
      .finally(() => sending.delete(drained))
    sending.add(drained)
  }

  async function tend(): Promise<void> {
    // For a job that was lost with its server before the lease was taken.
    const select = { organizationId: true, kind: true }
    for (const key of await db.notificationChannel.findMany({ where: { unsent: { some: {} } }, select })) start(key)
    await noticeChainOutages(services)
    await db.notice.deleteMany({ where: { createdAt: { lt: addMs(await ledger.now(), -KEPT_MS) } } })
  }

  return {
    tasks: { send_notices: (payload) => start(channelKeySchema.parse(payload)), tend_notices: tend },
    async stop() {
      isStopping = true
      await Promise.race([Promise.all(sending), sleep(GRACE_MS, undefined, { ref: false })])
    },
  }
}
