import type { Diagnosis } from './agent-api'
import { toAuthorizeInput } from './authorize-input'
import type { Client } from './client'
import { type FailureCode, isFailure } from './failure'
import { findWallet } from './find-wallet'
import type { Handling } from './handling'
import { generateKey } from './keys'
import type { Order } from './order'
import { probe } from './probe'

/** What is known without the server's judgement of a challenge. */
interface Foregone {
  decision: 'free' | 'allow' | 'deny'
  reasons: string[]
  offers: []
  message?: string
  httpStatus?: number
  intentId?: string
  replayed?: true
}

export type Verdict = Diagnosis | Foregone

const DRY_RUN: Handling = {
  dryRun: true,
  async stream({ response }) {
    response.discard()
    return { body: '' }
  },
}

const FOREGONE_REFUSALS: FailureCode[] = ['policy_denied', 'wallet_unavailable']

/** What `payFetch` would do with this order now. It sends the unpaid request, and reserves and records nothing. */
export async function diagnose(client: Client, order: Order, signal: AbortSignal): Promise<Verdict> {
  const { idempotencyKey } = order
  const delivered = idempotencyKey === undefined ? undefined : client.deliveries.find(order, idempotencyKey)
  if (delivered) return { decision: 'allow', reasons: [], offers: [], intentId: delivered.intentId, replayed: true }
  try {
    const quote = await probe(client, { ...order, handling: DRY_RUN }, signal)
    if (quote.status === 'free') return { decision: 'free', reasons: [], offers: [], httpStatus: quote.httpStatus }
    const wallet = await findWallet(client, signal)
    const input = toAuthorizeInput(client, order, quote, wallet, idempotencyKey ?? generateKey())
    await client.receipts.flush()
    return await client.api((api, options) => api.diagnose.mutate(input, options), { signal })
  } catch (error) {
    if (!isFailure(error) || !FOREGONE_REFUSALS.includes(error.code)) throw error
    return { decision: 'deny', reasons: [error.code], offers: [], message: error.message, ...error.details }
  }
}
