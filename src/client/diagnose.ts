import { isBoundToOrigin } from '@/rails/x402/messages/sign-in'
import type { Diagnosis } from './agent-api'
import { toAuthorizeInput } from './authorize-input'
import type { Client } from './client'
import { type FailureCode, isFailure } from './failure'
import { findWallet } from './find-wallet'
import { generateKey } from './keys'
import type { Order } from './order'
import { admit, drop, probe } from './probe'
import { findSignIn } from './sign-in'

/** What is known without the server's judgment of a challenge. */
interface Foregone {
  decision: 'free' | 'allow' | 'deny'
  reasons: string[]
  offers: []
  message?: string
  httpStatus?: number
  intentId?: string
  replayed?: true
}

/** With `signsIn`, the wallet would sign in first, and pay only if the seller then still asks for it. */
export type Verdict = (Diagnosis | Foregone) & { signsIn?: true }

const FOREGONE_REFUSALS: FailureCode[] = ['policy_denied', 'wallet_unavailable']

/** What `payFetch` would do with this order now. It sends the unpaid request, and reserves and records nothing. */
export async function diagnose(client: Client, order: Order, signal: AbortSignal): Promise<Verdict> {
  const idempotencyKey = order.idempotencyKey ?? generateKey()
  const intentId = client.deliveries.find(order, idempotencyKey)?.payment.intentId
  if (intentId) return { decision: 'allow', reasons: [], offers: [], intentId, replayed: true }
  try {
    const dryRun = { ...order, dryRun: true }
    const quote = await probe(client, dryRun, await admit(client, dryRun, order.request, signal), signal)
    if (quote.status === 'free') {
      drop(quote)
      return { decision: 'free', reasons: [], offers: [], httpStatus: quote.response.status }
    }
    const signIn = findSignIn(order, quote)
    const signsIn = signIn && quote.request.maySignIn && isBoundToOrigin(signIn, quote.request.url) ? true : undefined
    if (signsIn && quote.offers.length === 0) return { decision: 'allow', reasons: [], offers: [], signsIn }
    const wallet = await findWallet(client, signal)
    const input = toAuthorizeInput(client, order, quote, wallet, idempotencyKey)
    await client.receipts.flush()
    const diagnosis = await client.api((api, options) => api.diagnose.mutate(input, options), { signal })
    return { ...diagnosis, signsIn }
  } catch (error) {
    if (!isFailure(error) || !FOREGONE_REFUSALS.includes(error.code)) throw error
    return { decision: 'deny', reasons: [error.code], offers: [], message: error.message, ...error.details }
  }
}
