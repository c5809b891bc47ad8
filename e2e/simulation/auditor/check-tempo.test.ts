import { expect, test } from 'vitest'
import { weigh } from './audit'

const DAY = new Date('2030-01-02')
const at = (seconds) => new Date(+DAY + seconds * 1000)
const moved = (transaction, to, micros, logIndex = 0) => ({ from: '0xa', to, micros, transaction, logIndex, block: 7n })
const sent = (hash, memo, transfers, fee) => ({
  hash,
  memo,
  transfers,
  from: '0xa',
  block: 7n,
  fees: [moved(hash, '0xfee', fee, 9)],
})
const payment = (id, seconds, more) => ({
  ...{ id, method: 'mpp.tempo', agent_id: 'scout', money: 'test', status: 'settled', wallet_address: '0xa' },
  ...{ created_at: at(seconds), valid_before: at(seconds + 25), block_number: 7n, ...more },
})
const seen = (memo, seconds) => ({ memo, seenAt: at(seconds), validBefore: at(seconds + 25) })

/** A transaction that reverts for a fee of 2 and expires, and its key's next, which pays 100 with a split and a fee of 5. */
function cleanRun() {
  const terms = { amountMicros: 100n, payTo: '0xB', splits: [{ payTo: '0xC', micros: 10n }], isSponsored: false }
  const transactions = [seen('0x1', 0), seen('0x2', 40)]
  return {
    run: {
      organizationId: 'org',
      tempo: { network: 'tempo' },
      agents: [{ id: 'scout', wallet: '0xA' }],
      caps: [{ of: 'agent', id: 'scout', maxMicros: 107n }],
      purchases: [{ rail: 'mpp', id: 'forecast', agentId: 'scout', hasOwnKey: true, transactions, ...terms }],
      outsideTransactions: [],
    },
    chain: { transfers: [] },
    tempo: {
      transactions: [
        sent('0xd', '0x1', [], 2n),
        sent('0xe', '0x2', [moved('0xe', '0xb', 90n), moved('0xe', '0xc', 10n, 1)], 5n),
      ],
      blockTimes: new Map([[9n, at(25)]]),
    },
    stripe: { authorizations: [], transactions: [], refunds: [], events: [] },
    books: {
      payments: [
        payment('lapsed', 0, {
          nonce: '0x1',
          amount_micros: 100n,
          status: 'expired',
          block_number: 9n,
          closed_at: at(35),
        }),
        payment('fee', 0, { fee_of_id: 'lapsed', amount_micros: 2n, transaction: '0xd' }),
        payment('paid', 40, { nonce: '0x2', amount_micros: 105n, fee_micros: 5n, transaction: '0xe' }),
      ],
      counters: [{ name: 'day/scout/test', window_start: DAY, bucket: '', micros: 107n, count: 1 }],
      ...{ transfers: [], rules: [], mandates: [], cardRecords: [], cardCaptures: [], cardRefunds: [] },
    },
  }
}

function findingsAfter(change) {
  const evidence = cleanRun()
  change(evidence)
  return weigh(evidence).findings.map(({ promise, message }) => `${promise}: ${message}`)
}

test('a key that is signed again after its transaction has expired is not paid twice', () => {
  expect(findingsAfter(() => {})).toEqual([])
})

test.each([
  [/^over_budget: Payment paid .*0.000107 had been allowed/, ({ run }) => run.caps[0].maxMicros--],
  [/^over_budget: .*payment lapsed .*came back before/, ({ tempo }) => tempo.blockTimes.set(9n, at(24))],
  [/^paid_twice: .*has one key/, ({ run }) => (run.purchases[0].transactions[1] = seen('0x2', 24))],
  [/^paid_twice: .*paid 2 times/, ({ tempo }) => (tempo.transactions[0].transfers = tempo.transactions[1].transfers)],
  [/^unaccounted: .*payment paid .*books a fee of \$0.000004/, ({ books }) => books.payments[2].fee_micros--],
  [
    /^unaccounted: .*payment paid .*not what the seller/,
    ({ tempo }) => (tempo.transactions[1].transfers[1].to = '0xf'),
  ],
  [/^unaccounted: .*payment paid .*not what the seller/, ({ run }) => (run.purchases[0].isSponsored = true)],
  [/^unaccounted: .*which reverted.*no fee/, ({ books }) => books.payments.splice(1, 1)],
  [/^unaccounted: Tempo has no transfer for payment fee/, ({ tempo }) => tempo.transactions.shift()],
  [
    /^unaccounted: .*to 0xfee in 0xf, and the books have no/,
    ({ tempo }) => tempo.transactions.push(sent('0xf', undefined, [], 1n)),
  ],
  [/^stuck: .*payment lapsed .*still reserved/, ({ books }) => (books.payments[0].status = 'submitted')],
  [/^stuck: The counter day/, ({ books }) => books.counters[0].micros++],
])('finds %s', (finding, change) => {
  expect(findingsAfter(change)).toContainEqual(expect.stringMatching(finding))
})
