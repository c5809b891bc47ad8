import { DAY_MS, SECOND_MS } from '@/core/time'
import type { KeyUse, StripeAccount } from './account'
import type { Work } from './endpoint'
import type { Fault } from './faults'
import type { Answer } from './objects'
import { errorAnswer, Refusal } from './refusal'

const KEY_LIFE_SECONDS = DAY_MS / SECOND_MS
const MAX_KEY_CHARACTERS = 255

async function answerOf(work: Work): Promise<Answer> {
  try {
    return { status: 200, body: structuredClone(await work()) }
  } catch (error) {
    if (error instanceof Refusal) return error.answer
    throw error
  }
}

export interface Attempt {
  /** Its path and parameters. */
  request: string
  idempotencyKey: string | undefined
  work: Work
  fault: Fault | undefined
}

function repeat({ request, answer }: KeyUse, attempt: Attempt): Answer & { isReplay?: boolean } {
  if (request !== attempt.request)
    return errorAnswer(400, 'This key was first used with other parameters.', { type: 'idempotency_error' })
  if (answer) return { ...answer, isReplay: true }
  return errorAnswer(409, 'Another request with this key is in progress.', { code: 'idempotency_key_in_use' })
}

/** Does a valid request's work, at most once for each idempotency key in 24 hours. */
export async function perform(account: StripeAccount, attempt: Attempt): Promise<Answer & { isReplay?: boolean }> {
  const { request, idempotencyKey: key, work, fault } = attempt
  if (key && key.length > MAX_KEY_CHARACTERS) return errorAnswer(400, 'The idempotency key is too long.')
  const failure = fault?.status && {
    ...errorAnswer(fault.status, 'Something went wrong.'),
    ...(fault.body && { body: fault.body }),
  }
  const earlier = key && account.keyUses.get(key)
  if (earlier && account.nowSeconds() - earlier.atSeconds < KEY_LIFE_SECONDS) return failure || repeat(earlier, attempt)

  const use: KeyUse = { request, atSeconds: account.nowSeconds() }
  if (key) account.keyUses.set(key, use)
  const effect = failure || fault?.reset ? (fault?.effect ?? 'none') : 'done'
  if (effect === 'later') account.refunds.postponed.push(() => answerOf(work))
  const result = effect === 'done' ? await answerOf(work) : undefined
  // Only a 500 comes from the work itself. A 429, or a gateway's 502, stores nothing of its own.
  use.answer = failure && failure.status === 500 ? failure : result
  if (key && !use.answer) account.keyUses.delete(key)
  return failure || (result ?? errorAnswer(500, 'The connection was cut.'))
}
