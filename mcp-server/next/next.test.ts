import { expect, it } from 'vitest'
import { failure, FAILURE_CODES } from '@/client/failure'
import { DENIAL_CODES, HOLD_CODES, PAYMENT_ERROR_CODES } from '@/core/reasons'
import { ApprovalStatus, MandateStatus, PaymentStatus } from '@/generated/prisma/enums'
import { afterDenial } from './denials'
import { afterFailure, afterRefundFailure } from './failures'
import { AFTER_PAYMENT, AFTER_RESPONSE, afterDryRun, afterPayment, afterResponse } from './outcomes'
import { AFTER_MANDATE, afterApproval, explainHold } from './waiting'

const SENTENCE = /^\S.{10,320}\.$/

it('has a short step for every error, reason and status', () => {
  const steps = [
    ...FAILURE_CODES.map((code) => afterFailure(failure(code, ''))),
    ...DENIAL_CODES.flatMap((code) => [afterDenial([code]), afterDenial([code], 'refund')]),
    ...[...DENIAL_CODES, ...PAYMENT_ERROR_CODES].map((code) => afterDryRun({ decision: 'deny', reasons: [code] })),
    ...HOLD_CODES.map((reason) => explainHold({ reason }).next),
    ...Object.values(ApprovalStatus).map((status) => afterApproval({ status })),
    ...Object.values(MandateStatus).map((status) => AFTER_MANDATE[status]),
    ...Object.values(PaymentStatus).map((status) => afterPayment({ status, countsAsSpend: true })),
  ]
  for (const step of steps) expect(step).toMatch(SENTENCE)
  expect(steps.join(' ')).not.toContain('undefined')
  for (const reason of HOLD_CODES) expect(explainHold({ reason }).message).toContain('because')
})

it('follows the hardest of several reasons, and takes an unknown one as final', () => {
  const waits = DENIAL_CODES.filter((code) => afterDenial([code]).includes('retry once'))
  expect(waits).toEqual([
    'velocity_tx_exceeded',
    'velocity_usd_exceeded',
    'decision_webhook_unavailable',
    'decision_timeout',
  ])
  for (const hard of ['frozen', 'rule_denied', 'amount_exceeds_per_transaction', 'daily_cap_exceeded', 'newer_code']) {
    for (const easy of [...waits, 'max_amount_exceeded']) {
      expect([afterDenial([easy, hard]), afterDenial([hard, easy])]).toEqual([afterDenial([hard]), afterDenial([hard])])
    }
  }
  expect(afterDenial(['newer_code'])).toBe(afterDenial(['rule_denied']))
  expect(afterDenial(['velocity_tx_exceeded', 'insufficient_funds'])).toMatch(/retry once.*needs funds/)
})

it('never sends a denied refund to another seller, or has it made smaller', () => {
  for (const reason of DENIAL_CODES) {
    const step = afterRefundFailure(failure('policy_denied', '', { reasons: [reason] }))
    expect(step).not.toMatch(/search_paid_apis|cheaper|fits/)
  }
})

it('tells a used approval from one that is still to be used', () => {
  expect(afterApproval({ status: 'approved' })).toContain('repeat')
  expect(afterApproval({ status: 'approved', intentId: 'pay_1' })).toContain('do not pay anew')
})

it.each([
  [{ httpStatus: 200 }, undefined],
  [{ httpStatus: 503 }, AFTER_RESPONSE.seller_failed],
  [{ httpStatus: 429 }, AFTER_RESPONSE.seller_failed],
  [{ httpStatus: 400 }, AFTER_RESPONSE.request_refused],
  [{ httpStatus: 303, headers: { location: '/a' } }, AFTER_RESPONSE.redirected],
  [{ httpStatus: 200, bodyFile: 'a' }, AFTER_RESPONSE.in_file],
  [{ httpStatus: 200, bodyFile: 'a', bodyIncomplete: 'too_large' }, AFTER_RESPONSE.incomplete],
  [{ httpStatus: 503, status: 'free' }, AFTER_RESPONSE.unpaid_retry],
])('says what to do about the response %j', (response, step) => {
  expect(afterResponse({ status: 'paid', headers: {}, ...response }, true)).toBe(step)
})

it.each([
  [{ status: 'expired', countsAsSpend: false }, AFTER_PAYMENT.released],
  [{ status: 'submitted', inDoubt: true }, AFTER_PAYMENT.in_doubt],
  [{ status: 'settled', inDoubt: true }, AFTER_PAYMENT.lost],
  [{ status: 'settled', inDoubt: true, method: 'stripe.refund' }, AFTER_PAYMENT.settled],
])('says what to do about the payment %j', (payment, step) => {
  expect(afterPayment({ countsAsSpend: true, ...payment })).toBe(step)
})
