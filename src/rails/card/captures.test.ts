import { expect, test } from 'vitest'
import { capturesOf } from './record'

test('the earliest captures use up what we approved, and the rest is unapproved', () => {
  const state = {
    answers: [{ index: 0, approvedMicros: '10' }],
    snapshot: {
      status: 'closed',
      approved: true,
      amountMicros: '50',
      history: ['10', '40'].map((amountMicros) => ({ approved: true, amountMicros })),
    },
    captures: { ipi_a: '36', ipi_b: '8', ipi_c: '6' },
    capturedAt: { ipi_a: '2030-02-01T00:00:00Z', ipi_b: '2030-01-31T00:00:00Z', ipi_c: '2030-01-30T00:00:00Z' },
  }
  expect(capturesOf({ organizationId: 'org', paymentId: 'pay', state }, new Date())).toMatchObject([
    { stripeId: 'ipi_c', amountMicros: 6n, unapprovedMicros: 0n },
    { stripeId: 'ipi_b', amountMicros: 8n, unapprovedMicros: 4n },
    { stripeId: 'ipi_a', amountMicros: 36n, unapprovedMicros: 36n },
  ])
})
