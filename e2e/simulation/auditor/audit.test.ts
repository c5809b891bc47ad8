import { expect, test } from 'vitest'
import { weigh } from './audit'

const DAY = new Date('2030-01-02')
const at = (minutes) => new Date(+DAY + minutes * 60_000)
const DOLLAR = 1_000_000n

const payment = (id, method, minutes, more) => ({
  id,
  method,
  agent_id: 'scout',
  money: 'test',
  status: 'settled',
  amount_micros: DOLLAR,
  created_at: at(minutes),
  ...more,
})
const signed = (nonce) => ({ nonce, wallet_address: '0xa', pay_to: '0xb', valid_before: at(5) })
const transfer = (transaction, nonce) => ({
  from: '0xa',
  to: '0xb',
  micros: DOLLAR,
  transaction,
  logIndex: 1,
  block: 7n,
  nonce,
})
const bought = (id, nonce) => ({
  rail: 'x402',
  id,
  agentId: 'scout',
  amountMicros: DOLLAR,
  payTo: '0xB',
  nonces: [nonce],
  hasOwnKey: true,
})

/** A dollar by each rail, which fills every cap of $3, a payment that lapsed, and then a dollar by the wallet's key. */
function cleanRun() {
  const request = { approved: true, amount: 100, reason: 'webhook_approved' }
  const held = { id: 'iauth', card: { id: 'ic' }, status: 'pending', amount: 100, request_history: [request] }
  const capture = { id: 'ipi', type: 'capture', card: 'ic', authorization: 'iauth', amount: -100 }
  const counter = (name, micros, count) => ({ name, window_start: DAY, bucket: '', micros, count })
  const spenders = { agent: 'scout', person: 'ann', team: 'research', organization: 'org' }
  return {
    run: {
      organizationId: 'org',
      agents: [{ id: 'scout', wallet: '0xA', cards: ['ic'], teamId: 'research', memberId: 'ann' }],
      caps: [
        ...Object.entries(spenders).map(([of, id]) => ({ of, id, maxMicros: 3n * DOLLAR })),
        { of: 'mandate', id: 'task', maxMicros: DOLLAR, maxPayments: 1 },
      ],
      purchases: [
        bought('weather', '0x1'),
        bought('news', '0x2'),
        { rail: 'refund', id: 'sorry', agentId: 'scout', amountMicros: DOLLAR, charge: 'ch' },
      ],
      outsideTransactions: ['0xf'],
    },
    chain: {
      transfers: [transfer('0xc', '0x1'), transfer('0xf')],
      spentNonces: new Map(),
      blockTimes: new Map([[9n, at(5)]]),
    },
    stripe: {
      authorizations: [{ ...held, status: 'closed' }],
      transactions: [capture],
      refunds: [
        { id: 're', charge: 'ch', amount: 100, status: 'succeeded', metadata: { budgetbrake_payment: 'refund' } },
      ],
      events: [
        { type: 'issuing_authorization.created', data: { object: held } },
        { type: 'issuing_transaction.created', data: { object: capture } },
      ],
    },
    books: {
      payments: [
        payment('paid', 'x402.exact', 1, {
          ...signed('0x1'),
          transaction: '0xc',
          block_number: 7n,
          mandate_id: 'task',
        }),
        payment('lapsed', 'x402.exact', 2, { ...signed('0x2'), status: 'expired', block_number: 9n, closed_at: at(5) }),
        payment('card', 'stripe.card', 6, { captured_micros: DOLLAR }),
        payment('refund', 'stripe.refund', 7, { charge: 'ch' }),
      ],
      transfers: [{ ...payment('round', undefined, 8, signed()), transaction: '0xf', log_index: 1, spent_at: at(0) }],
      rules: [
        { id: 'r', scope_id: 'research', counts_from: DAY, definition: { then: { action: 'limit', window: 'day' } } },
      ],
      counters: [
        ...['day/scout/test', 'day/ann/test', 'limit/r/test'].map((name) => counter(name, 4n * DOLLAR, 4)),
        { ...counter('ever/payee/test', DOLLAR, 1), window_start: new Date(0), bucket: '0xb' },
        { ...counter('ever/charge/test', DOLLAR, 1), window_start: new Date(0), bucket: 'ch' },
      ],
      mandates: [{ id: 'task', spent_micros: DOLLAR, used_payments: 1 }],
      cardRecords: [{ stripe_id: 'iauth', payment_id: 'card' }],
      cardCaptures: [{ stripe_id: 'ipi', payment_id: 'card', amount_micros: DOLLAR, updated_at: at(9) }],
      cardRefunds: [],
    },
  }
}

function findingsAfter(change) {
  const evidence = cleanRun()
  change(evidence)
  return weigh(evidence).findings.map(({ promise, message }) => `${promise}: ${message}`)
}

test('money that went round the product after the caps were full is no breach', () => {
  expect(findingsAfter(() => {})).toEqual([])
})

test('nor is a capture that came after its hold had expired', () => {
  const late = ({ run, stripe }) => {
    stripe.events[0].data.object.status = 'expired'
    run.caps[0].maxMicros = 2n * DOLLAR
  }
  expect(findingsAfter(late)).toEqual([])
})

test.each(['agent', 'person', 'team', 'organization', 'mandate'])('finds the cap of %s passed by a micro-USD', (of) => {
  const findings = findingsAfter(({ run }) => run.caps.find((cap) => cap.of === of).maxMicros--)
  expect(findings).toEqual([expect.stringMatching(`^over_budget: Payment (refund|paid) .* cap of ${of} `)])
})

test.each([
  [
    /^over_budget: Payment refund .*\$1.00 known to have gone round/,
    ({ books }) => (books.transfers[0].created_at = at(3)),
  ],
  [/^over_budget: Payment paid .*1 payments had been allowed/, ({ run }) => (run.caps[4].maxPayments = 0)],
  [/^over_budget: Payment refund .*\$4.00 had been allowed/, ({ books }) => (books.payments[1].closed_at = at(8))],
  [/^over_budget: .*payment lapsed .*came back before/, ({ chain }) => chain.blockTimes.set(9n, at(4))],
  [/^over_budget: .*payment paid .*after its budget/, ({ books }) => (books.payments[0].settled_after_release = true)],
  [/^paid_twice: Purchase weather has one key.*paid, lapsed/, ({ run }) => run.purchases[0].nonces.push('0x2')],
  [/^paid_twice: Purchase weather was paid 2 times/, ({ chain }) => chain.transfers.push(transfer('0xd', '0x1'))],
  [/^paid_twice: Purchase sorry was refunded 2 times/, ({ stripe }) => stripe.refunds.push(stripe.refunds[0])],
  [/^unaccounted: .*payment paid .*no agent meant/, ({ run }) => run.purchases.shift()],
  [/^unaccounted: .*payment paid .*weather cost \$1.000001/, ({ run }) => run.purchases[0].amountMicros++],
  [/^unaccounted: .*payment paid .*books name 0xe/, ({ books }) => (books.payments[0].transaction = '0xe')],
  [/^unaccounted: .*payment paid .*given back/, ({ books }) => (books.payments[0].status = 'failed')],
  [/^unaccounted: .*authorization 0x2, which has no payment/, ({ books }) => books.payments.splice(1, 1)],
  [/^unaccounted: The chain has no transfer for payment paid/, ({ chain }) => chain.transfers.shift()],
  [/^unaccounted: .*in 0xf, by neither/, ({ run }) => run.outsideTransactions.pop()],
  [/^unaccounted: .*in 0xf, and the books have no transfer/, ({ books }) => books.transfers.pop()],
  [/^unaccounted: .*transfer round books \$0.999999/, ({ books }) => books.transfers[0].amount_micros--],
  [/^unaccounted: Transfer round .*already/, ({ books }) => books.transfers.push({ ...books.transfers[0] })],
  [/^unaccounted: The capture ipi .*as nothing/, ({ books }) => books.cardCaptures.pop()],
  [/^unaccounted: .*capture ipi .*Stripe lacks/, ({ stripe }) => stripe.transactions.pop()],
  [/^unaccounted: .*iauth, but the books have payment card/, ({ books }) => books.payments[2].amount_micros++],
  [/^unaccounted: .*no refund that stands for payment refund/, ({ stripe }) => (stripe.refunds[0].status = 'failed')],
  [/^unaccounted: .*payment refund .*given back/, ({ books }) => (books.payments[3].status = 'failed')],
  [/^unaccounted: The counter day\/ann/, ({ books }) => books.counters.splice(1, 1)],
  [/^stuck: The counter limit\/r.*Nothing moved for lapsed/, ({ books }) => books.counters[2].micros++],
  [/^stuck: The counter mandate\/task/, ({ books }) => books.mandates[0].used_payments++],
  ...['paid', 'lapsed', 'card', 'refund'].map((id, index) => [
    new RegExp(`^stuck: .*payment ${id} .*still`),
    ({ books }) => (books.payments[index].status = 'submitted'),
  ]),
])('finds %s', (finding, change) => {
  expect(findingsAfter(change)).toContainEqual(expect.stringMatching(finding))
})

test('goes by the order of the audit where the clock went back', () => {
  const findingsIf = (order, closedMinute) =>
    findingsAfter(({ books: { payments } }) => {
      Object.assign(payments[1], { closed_at: at(closedMinute), released_sequence: order[0] })
      payments[3].allowed_sequence = order[1]
    })
  expect(findingsIf([1n, 2n], 8)).toEqual([])
  expect(findingsIf([2n, 1n], 5)).toContainEqual(expect.stringMatching(/^over_budget: Payment refund/))
})
