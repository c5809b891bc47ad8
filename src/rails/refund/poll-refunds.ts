import { isFault } from '@/core/errors'
import { SECOND_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { advanceRefund } from './advance-refund'
import { scheduleNextCheck } from './progress'
import { recoverRefunds } from './recover-refunds'

const MOST_PER_RUN = 1000
/** Well inside Stripe's lowest rate limit. */
const AT_ONCE = 4
const RUN_MS = 30 * SECOND_MS

/** Checks each due refund at Stripe, open ones first, and resends those that may be resent. */
export async function pollRefunds(services: Services): Promise<void> {
  const { db, ledger, log } = services
  await recoverRefunds(services)
  const stopAt = performance.now() + RUN_MS
  const due = await db.$queryRaw<{ id: string }[]>`
    SELECT id FROM refunds JOIN payments USING (id) WHERE look_at <= ${await ledger.now()}
    ORDER BY closed_at IS NOT NULL, look_at LIMIT ${MOST_PER_RUN}`

  async function poll(id: string): Promise<void> {
    const payment = await db.payment.findUniqueOrThrow({ where: { id } })
    await advanceRefund(services, payment).finally(() => ledger.submit(scheduleNextCheck(payment)))
  }

  async function work(): Promise<void> {
    for (let next; performance.now() < stopAt && (next = due.shift());) {
      const paymentId = next.id
      await poll(paymentId).catch((err: unknown) => {
        if (!isFault(err) || err.code !== 'stripe_not_connected')
          log.error({ err, paymentId }, 'A refund could not be looked after')
      })
    }
  }

  await Promise.all(Array.from({ length: AT_ONCE }, work))
}
