import { hash } from 'node:crypto'
import type { Hex } from '@/core/networks'
import type { Payment } from '@/generated/prisma/client'
import { awaitsSignature } from '@/ledger/payment-state'
import type { FinalResult, Purchase } from '@/ledger/purchase/purchase'
import type { Services } from '@/ledger/services'
import { finishSigning } from '@/ledger/signing/finish-signing'
import { decrypt, encrypt } from '@/platform/encryption'
import type { Settings } from '@/platform/settings'
import { authorizationOf } from '../authorization-of'
import { requireCredentials } from './connection'
import { type CdpProblem, isCdpFault } from './problems'
import { signTypedData } from './sign-typed-data'

type Attempt = { encryptedSignature: string } | { problem: CdpProblem }
type Result = FinalResult & { at: Date }

const boundTo = ({ id }: Payment): string => `${id}/signature`

export function signatureOf({ secret }: Settings, payment: Payment): Hex | undefined {
  if (payment.walletMode !== 'cdp') return undefined
  if (!payment.encryptedSignature) throw new Error(`Payment ${payment.id} has no signature to hand out`)
  return decrypt(secret, payment.encryptedSignature, boundTo(payment)) as Hex
}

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
    return { encryptedSignature: encrypt(settings.secret, signature, boundTo(payment)) }
  } catch (error) {
    if (!isCdpFault(error)) throw error
    log.warn({ err: error, intentId: payment.id }, 'CDP did not sign a payment')
    return { problem: error.code }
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
 * Where a result would hand out a payment that CDP has yet to sign, gets that signature stored, or else gives the
 * result that takes its place. It goes on if the agent hangs up, so that the payment is not left half made.
 */
export async function withSignature(
  services: Services,
  purchase: Purchase,
  result: Result,
): Promise<Result & { signingProblem?: CdpProblem }> {
  if (result.kind !== 'allowed' && result.kind !== 'replayed') return result
  const { payment } = result
  if (payment.walletMode !== 'cdp' || payment.encryptedSignature) return result
  // It may have ended later in the transaction that gave this result. Then the ledger says how, whatever the attempt.
  const attempt: Attempt = awaitsSignature(payment) ? await askOnce(services, payment) : { problem: 'cdp_unavailable' }
  const finished = await services.ledger.submit(finishSigning(purchase, payment, attempt))
  if (finished.kind === 'signed') return { ...result, payment: finished.payment }
  return { ...finished, signingProblem: 'problem' in attempt ? attempt.problem : undefined }
}
