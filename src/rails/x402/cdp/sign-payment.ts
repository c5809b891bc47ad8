import { hash } from 'node:crypto'
import type { Actor } from '@/core/audit'
import { actorOf } from '@/core/caller'
import type { PaymentErrorCode } from '@/core/reasons'
import type { Payment } from '@/generated/prisma/client'
import { returnApproval } from '@/ledger/approvals'
import { needsToAuthorize } from '@/ledger/authorize/authorize'
import { denyOutright } from '@/ledger/authorize/deny'
import type { Purchase, PurchaseError, PurchaseResult } from '@/ledger/authorize/purchase'
import { findReplayDenials } from '@/ledger/authorize/retries'
import type { Books } from '@/ledger/books/books'
import { approvalNeed, paymentNeed, sellerNeeds } from '@/ledger/books/needs'
import { auditPayment, loadToAdjust, release } from '@/ledger/budget'
import type { Command } from '@/ledger/command'
import { countsAsSpend } from '@/ledger/payment'
import type { Services } from '@/ledger/services'
import { encrypt } from '@/platform/encryption'
import { authorizationOf, awaitsSignature, signatureContext } from '../rail'
import { requireCredentials } from './connection'
import { type CdpErrorCode, isCdpFault } from './errors'
import { signTypedData } from './sign-typed-data'

/** What came of asking for a payment's signature: a verified one, or a code for why there is none. */
type Attempt = { encryptedSignature: string } | { error: CdpErrorCode }
type Result = PurchaseResult & { at: Date }

/** The same on every server. CDP takes only what has the form of a version 4 UUID. */
function idempotencyKeyOf({ id }: Payment): string {
  return hash('sha256', id).replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5')
}

async function askCdp(services: Services, payment: Payment): Promise<Attempt> {
  const { settings, log } = services
  const typedData = authorizationOf(payment)
  const request = { address: typedData.message.from, typedData, idempotencyKey: idempotencyKeyOf(payment) }
  try {
    const signature = await signTypedData(settings, await requireCredentials(services, payment.organizationId), request)
    return { encryptedSignature: encrypt(settings.secret, signature, signatureContext(payment)) }
  } catch (error) {
    if (!isCdpFault(error)) throw error
    log.warn({ err: error, intentId: payment.id }, 'CDP did not sign a payment')
    return { error: error.code }
  }
}

/** Repeats share one request, so that a looping agent does not use up its organization's rate limit. */
function askOnce(services: Services, payment: Payment): Promise<Attempt> {
  const underWay = services.once('cdp-attempts', () => new Map<string, Promise<Attempt>>())
  const attempt = underWay.get(payment.id) ?? askCdp(services, payment).finally(() => underWay.delete(payment.id))
  underWay.set(payment.id, attempt)
  return attempt
}

/**
 * If the result's payment still needs a signature from CDP, gets and stores it, or returns an error or denial instead.
 * It continues if the agent disconnects, so that the payment is not left half made.
 */
export async function withSignature(
  services: Services,
  purchase: Purchase,
  result: Result,
): Promise<Result & { signingError?: CdpErrorCode }> {
  if (result.kind !== 'allowed' && result.kind !== 'replayed') return result
  const { payment } = result
  if (!payment.terms.signer || payment.terms.encryptedSignature) return result
  // A later command in the same batch may have ended the payment. `finishSigning` then reports how.
  const attempt: Attempt = awaitsSignature(payment) ? await askOnce(services, payment) : { error: 'cdp_unavailable' }
  const finished = await services.ledger.submit(finishSigning(purchase, payment, attempt))
  if (finished.kind === 'signed') return { ...result, payment: finished.payment }
  return { ...finished, signingError: 'error' in attempt ? attempt.error : undefined }
}

/**
 * Ends an attempt, which was made without the lock. Its result is why the agent gets no signature, or else the payment
 * with the first one that any attempt stored.
 */
function finishSigning(
  purchase: Purchase,
  { id, host, approvalId }: Payment,
  attempt: Attempt,
): Command<(PurchaseResult | { kind: 'signed'; payment: Payment }) & { at: Date }> {
  return {
    caller: purchase.caller,
    needs: (books) => [
      paymentNeed({ id }),
      ...(approvalId ? [approvalNeed({ id: approvalId })] : []),
      ...sellerNeeds(host),
      ...needsToAuthorize(books, purchase),
    ],
    async run(books) {
      const payment = books.payments.get(id)
      if (!payment) throw new Error(`Payment ${id} is missing`)
      const withheld = await storeOrWithhold(books, purchase, payment, attempt)
      return { ...(withheld ?? { kind: 'signed', payment }), at: books.now }
    },
  }
}

async function storeOrWithhold(
  books: Books,
  purchase: Purchase,
  payment: Payment,
  attempt: Attempt,
): Promise<PurchaseResult | undefined> {
  const actor = actorOf(purchase.caller)
  const approval = payment.approvalId ? books.approvals.get(payment.approvalId) : undefined
  const error = (code: PaymentErrorCode): PurchaseError => ({ kind: 'error', code, payment, approval })
  if (payment.keyReleased) return error('sign_failed')
  if (!countsAsSpend(payment)) return error('payment_expired')

  const denials = findReplayDenials(books, purchase, payment)
  if (denials[0]) {
    await failSigning(books, payment, actor, denials[0].code)
    return denyOutright(books, purchase, denials)
  }
  const { walletAddress, walletMode } = books.settings.of(payment.agentId)
  if (walletAddress !== payment.walletAddress || walletMode !== 'cdp') {
    await failSigning(books, payment, actor, 'wallet_mismatch')
    return error('wallet_mismatch')
  }
  if (payment.terms.encryptedSignature) return undefined
  // Someone else with the organization's credentials signed for this nonce, and it settled.
  if (!awaitsSignature(payment)) return error('already_paid')
  if ('error' in attempt) {
    await failSigning(books, payment, actor, attempt.error)
    return error('sign_failed')
  }
  const { encryptedSignature } = attempt
  books.payments.update(payment, { terms: { ...payment.terms, encryptedSignature }, status: 'submitted' })
  auditPayment(books, 'payment.signed', actor, payment, { signer: 'cdp' })
  return undefined
}

/**
 * Releases a payment that still awaits its signature, and returns its approval. This is safe because only a stored
 * signature is ever handed out, and none can be stored after the release.
 */
async function failSigning(books: Books, payment: Payment, actor: Actor, cause: string): Promise<void> {
  if (!awaitsSignature(payment)) return
  await loadToAdjust(books, [payment])
  const approvalId = payment.approvalId ?? undefined
  // The key's next try has the same nonce, and what the chain says of that nonce must find the next payment.
  const changes = { keyReleased: true, reference: null }
  release(books, payment, 'failed', {
    actor,
    changes,
    event: 'payment.sign_failed',
    data: { signer: 'cdp', cause, approvalId },
  })
  if (!approvalId) return
  const approval = await returnApproval(books, approvalId)
  // An approval that no person gave waits for a person again, so that it lifts no hold.
  if (approval.decidedBy?.type === 'system')
    books.approvals.update(approval, { status: 'pending', decidedBy: null, decidedAt: null })
}
