import { ZodError } from 'zod'
import { addMs, DAY_MS, MINUTE_MS, toUnixSeconds } from '@/core/time'
import { stripeStatusOf, toStripeFault } from '../stripe/errors'
import { authorizationSchema, transactionSchema } from './schemas'
import { type StripeSource, takeAuthorization, takeTransaction } from './take-event'

/** Stripe's clock is not ours, and a list may show an object some time after it was made. */
const OVERLAP_MS = 10 * MINUTE_MS
/** Lists come newest first, so a long gap is read in slices, and one that fails does not undo those before it. */
const SLICE_MS = DAY_MS
export const PAGE_SIZE = 100

/** One periodic read of an organization's cards. */
export interface Turn extends StripeSource {
  /** The calls that could recur for ever. A list's further pages are not among them: each stands for 100 purchases. */
  unpaidReads: number
}

export function logUnread(
  { services, organizationId }: Pick<StripeSource, 'services' | 'organizationId'>,
  error: unknown,
): void {
  const err = stripeStatusOf(error) ? toStripeFault(error) : error
  services.log.warn({ err, organizationId }, "A read of Stripe's cards failed, and will be tried again")
}

/** Returns whether the object was booked. One unreadable object must not keep the others out of the books. */
export async function tryToTake(source: StripeSource, take: () => Promise<void>): Promise<boolean> {
  try {
    await take()
    return true
  } catch (error) {
    if (!(error instanceof ZodError)) throw error
    logUnread(source, error)
    return false
  }
}

/** Books the authorizations and transactions made since the cursor, which never moves past one that is not booked. */
export async function readNew(source: Turn, readUntil: Date): Promise<void> {
  const { services, organizationId } = source
  const { issuing } = await source.stripe()
  const now = await services.ledger.now()
  let isComplete = true
  for (let from = readUntil, isLast = false; !isLast; from = addMs(from, SLICE_MS)) {
    const until = addMs(from, SLICE_MS)
    // Once the cursor is stuck, slices would save no progress, and each would be read again in every turn.
    isLast = until >= now || !isComplete
    source.unpaidReads += 2
    const created = { gte: toUnixSeconds(addMs(from, -OVERLAP_MS)), ...(isLast ? {} : { lte: toUnixSeconds(until) }) }
    for await (const found of issuing.authorizations.list({ created, limit: PAGE_SIZE }))
      if (!(await tryToTake(source, () => takeAuthorization(source, authorizationSchema.parse(found)))))
        isComplete = false
    for await (const found of issuing.transactions.list({ created, limit: PAGE_SIZE }))
      if (!(await tryToTake(source, () => takeTransaction(source, transactionSchema.parse(found))))) isComplete = false
    if (!isComplete) continue
    await services.db.cardCursor.update({ where: { organizationId }, data: { readUntil: isLast ? now : until } })
    // A day in which nothing was read has saved far more than its slice costs.
    if (!isLast) source.unpaidReads -= 2
  }
}
