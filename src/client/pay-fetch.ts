import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { LEASE_SECONDS } from '@/core/limits'
import { renumber } from '@/rails/paid-request/messages/json-rpc'
import { API_TIMEOUT_SECONDS, type AuthorizeAnswer, type Denied } from './agent-api'
import { Answer } from './answer'
import { toAuthorizeInput } from './authorize-input'
import { KeptBody } from './body'
import type { Client } from './client'
import type { Delivery, PaidAnswer } from './delivery'
import { type Failure, failure, throwIfCancelled, withDetails } from './failure'
import { findWallet } from './find-wallet'
import { generateKey, isGeneratedKey } from './keys'
import type { Order } from './order'
import { pay } from './pay'
import { admit, type FreeAnswer, probe, type Quote } from './probe'
import { type Free, type Paid, type PayResult, type PendingApproval, toPendingApproval } from './results'
import { signIn } from './sign-in'
import { startDeadline, waitFor } from './waiting'
import type { Wallet } from './wallet'

/** A call whose answer has yet to begin. */
export interface Call {
  order: Order
  idempotencyKey: string
  signal: AbortSignal
  ended: Promise<unknown>
}

/** Makes a request, pays if the seller asks and the server allows, and reads the answer to its end. It throws a `Failure`. */
export async function payFetch(
  client: Client,
  order: Order,
  signal = new AbortController().signal,
  heldKey?: string,
): Promise<PayResult> {
  const opened = await purchase(client, order, signal, heldKey)
  if (opened.status === 'pending_approval') return opened
  return opened.status === 'free' ? readFree(client, opened, signal) : readPaid(client, opened, signal)
}

/** The same, up to the answer's headers. `heldKey` resumes a held purchase whose key the agent has not seen. */
export async function purchase(
  client: Client,
  order: Order,
  signal: AbortSignal,
  heldKey?: string,
): Promise<FreeAnswer | PaidAnswer | PendingApproval> {
  const idempotencyKey = heldKey ?? order.idempotencyKey ?? generateKey()
  for (let earlier; (earlier = findEarlierCall(client, order, idempotencyKey));) {
    await waitFor(earlier.ended, signal)
    throwIfCancelled(signal)
  }
  const ended = buy(client, order, idempotencyKey, signal).finally(() => client.calls.delete(call))
  const call = { order, idempotencyKey, signal, ended }
  client.calls.add(call)
  const opened = await ended
  return opened.status === 'paid' ? withCallIds(client, opened, order.identity().callIds) : opened
}

/** A retry waits for the call that it repeats: one with its key, or one that was cancelled and has yet to report. */
function findEarlierCall({ calls }: Client, order: Order, idempotencyKey: string): Call | undefined {
  for (const call of calls) {
    if (call.idempotencyKey === idempotencyKey) return call
    const mayBeRetry = call.signal.aborted && isGeneratedKey(idempotencyKey)
    if (mayBeRetry && call.order.identity().fingerprint === order.identity().fingerprint) return call
  }
  return undefined
}

async function buy(
  client: Client,
  order: Order,
  idempotencyKey: string,
  signal: AbortSignal,
): Promise<FreeAnswer | PaidAnswer | PendingApproval> {
  throwIfCancelled(signal)
  const earlier = client.deliveries.find(order, idempotencyKey)
  const kept = earlier && (await join(earlier, order, signal))
  if (kept) return kept

  const asked = await probe(client, order, await admit(client, order, order.request, signal), signal)
  if (asked.status === 'free') return asked
  const wallet = await findWallet(client, signal)
  const quote = await signIn(client, order, asked, wallet, signal)
  if (quote.status === 'free') return quote

  const answer = await authorize(client, order, quote, wallet, idempotencyKey, signal)
  if (answer.decision === 'step_up') return toPendingApproval(answer)
  if (answer.decision === 'allow') return pay(client, { order, quote, wallet, allowed: answer }, signal)
  // The server may know this request by an earlier key, whose answer is here or on its way.
  const isRepeat = answer.error === 'already_paid' || answer.error === 'payment_outcome_unknown'
  const named = isRepeat && client.deliveries.findByKey(order, answer.idempotencyKey)
  if (named) return named.receive(startDeadline(order.timeoutSeconds, signal), signal, true)
  throw toFailure(answer, wallet)
}

/** The answer of an earlier request, once it comes. Undefined if that request fails or is overdue. */
async function join(earlier: Delivery, order: Order, signal: AbortSignal): Promise<PaidAnswer | undefined> {
  const deadline = startDeadline(order.timeoutSeconds, signal)
  await earlier.awaitUnlessOverdue(deadline)
  if (deadline.signal.aborted || (earlier.answer && earlier.isOfUse())) return earlier.receive(deadline, signal, true)
  deadline.clear()
  return undefined
}

/** A JSON-RPC client drops an answer that has the id of an earlier try. */
async function withCallIds(client: Client, paid: PaidAnswer, callIds: string[] = []): Promise<PaidAnswer> {
  const { answer, deadline, callIds: answered = [] } = paid
  if (answered.join() === callIds.join()) return paid
  await waitFor(answer.ended, deadline.signal)
  if (!answer.hasEnded) throw paid.unfinished()
  if (answer.incomplete) return paid
  const text = renumber((await buffer(answer.read().chunks)).toString(), answered, callIds)
  const { 'content-length': _length, ...headers } = answer.headers
  const { status, statusText, cookies, url } = answer
  const response = {
    status,
    statusText,
    headers,
    cookies,
    chunks: () => Readable.from([Buffer.from(text)]),
    discard() {},
  }
  return {
    ...paid,
    answer: new Answer({ url, response, deadline: startDeadline(60) }, new KeptBody(client.files, 'paid')),
  }
}

async function authorize(
  client: Client,
  order: Order,
  quote: Quote,
  wallet: Wallet | undefined,
  idempotencyKey: string,
  signal: AbortSignal,
): Promise<AuthorizeAnswer> {
  const input = toAuthorizeInput(client, order, quote, wallet, idempotencyKey)
  try {
    await client.receipts.flush()
    throwIfCancelled(signal)
    // It may wait out another process's lease. It is not cancelled: only its answer names the payment to report.
    const timeoutSeconds = LEASE_SECONDS + API_TIMEOUT_SECONDS
    return await client.api((api, options) => api.authorize.mutate(input, options), { timeoutSeconds })
  } catch (error) {
    throw withDetails(error, { idempotencyKey })
  }
}

function toFailure(denied: Denied, wallet: Wallet | undefined): Failure {
  const { decision: _decision, replayed: _replayed, error, message, ...details } = denied
  const held = error === 'wallet_mismatch' && wallet ? ` This client holds ${wallet.address}.` : ''
  return failure(error, message + held, details)
}

async function readFree(client: Client, free: FreeAnswer, signal: AbortSignal): Promise<Free> {
  const answer = new Answer(free, new KeptBody(client.files, 'free'))
  await answer.ended
  if (signal.aborted) await answer.copy?.tidy(false)
  throwIfCancelled(signal)
  return { status: 'free', signedIn: free.signedIn, ...(await answer.describe(client.inlineBytes)) }
}

/** At its time limit the caller gets what has come, and the rest is kept for a retry. */
async function readPaid(client: Client, paid: PaidAnswer, signal: AbortSignal): Promise<Paid> {
  const { answer, payment, deadline } = paid
  await waitFor(answer.ended, deadline.signal)
  const isWhole = answer.hasEnded
  const content = await answer.describe(client.inlineBytes)
  if (signal.aborted) throw paid.unfinished()
  if (isWhole) {
    // A call that is cancelled while its receipt is under way never shows the agent the answer.
    signal.addEventListener('abort', paid.leave)
    await paid.confirm()
    signal.removeEventListener('abort', paid.leave)
  }
  return { status: 'paid', ...content, ...payment }
}
