import type { Cardholder } from './cards'

export interface Story {
  name: string
  /** What happens at Stripe. `nextDay` lets a day pass. */
  play: (holder: Cardholder, nextDay: () => void) => Promise<unknown>
  payments: string[]
  /** On the day that it began, and on the next. */
  spentUsd: [number, number]
  refundsUsd?: number[]
}

const capture = ({ authorizations }: Cardholder, id: string, cents: number, closes = true) =>
  authorizations.capture(id, { capture_amount: cents, close_authorization: closes })

/** A swipe for $50, and on the next day the rest. */
function afterSwipe(rest: (holder: Cardholder, id: string) => Promise<unknown>, outcome?: object): Story['play'] {
  return async (holder, nextDay) => {
    Object.assign(holder.webhooks, outcome)
    const { id } = await holder.swipe(5000)
    holder.webhooks.asksInRealTime = true
    nextDay()
    await rest(holder, id)
  }
}

const UNASKED = { asksInRealTime: false }
const DECLINED_BY_STRIPE = { overrule: { approved: false, reason: 'webhook_timeout' } }

export const STORIES: Story[] = [
  {
    name: 'a partial capture',
    play: afterSwipe((holder, id) => capture(holder, id, 3000)),
    payments: ['settled 30.00'],
    spentUsd: [30, 0],
  },
  {
    name: 'several captures, one of them after the close',
    play: afterSwipe(async (holder, id) => {
      for (const closes of [false, true, true]) await capture(holder, id, 1100, closes)
    }),
    payments: ['settled 33.00'],
    spentUsd: [33, 0],
  },
  {
    name: 'a capture and a partial reversal that leave a hold',
    play: afterSwipe(async (holder, id) => {
      await capture(holder, id, 1000, false)
      await holder.authorizations.reverse(id, { reverse_amount: 1500 })
    }),
    payments: ['pending_settlement 35.00'],
    spentUsd: [35, 0],
  },
  {
    name: 'an over-capture',
    play: afterSwipe((holder, id) => capture(holder, id, 6000)),
    payments: ['settled 60.00'],
    spentUsd: [60, 0],
  },
  {
    name: 'a force capture',
    play: ({ transactions, cardId }) => transactions.createForceCapture({ card: cardId, amount: 90_000 }),
    payments: ['settled 900.00, 900.00 unapproved'],
    spentUsd: [900, 0],
  },
  {
    name: 'a capture forced through our decline',
    async play(holder, nextDay) {
      const { id } = await holder.swipe(20_000)
      nextDay()
      await capture(holder, id, 20_000)
    },
    payments: ['settled 200.00, 200.00 unapproved'],
    spentUsd: [0, 200],
  },
  {
    name: 'a reversal in two parts',
    play: afterSwipe(async ({ authorizations }, id) => {
      for (const cents of [2000, 3000]) await authorizations.reverse(id, { reverse_amount: cents })
    }),
    payments: ['expired 50.00'],
    spentUsd: [0, 0],
  },
  {
    name: 'an expiry',
    play: afterSwipe(({ authorizations }, id) => authorizations.expire(id)),
    payments: ['expired 50.00'],
    spentUsd: [0, 0],
  },
  {
    name: 'a capture after the expiry',
    play: afterSwipe(async (holder, id) => {
      await holder.authorizations.expire(id)
      await capture(holder, id, 4000, false)
    }),
    payments: ['settled 40.00'],
    spentUsd: [40, 0],
  },
  {
    name: "a merchant's foreign currency",
    async play(holder) {
      const { id } = await holder.swipe(2000, { merchant_amount: 300_000, merchant_currency: 'jpy' })
      await capture(holder, id, 2037)
    },
    payments: ['settled 20.37'],
    spentUsd: [20.37, 0],
  },
  {
    name: 'increments that we allow, that we decline and that Stripe overrules',
    play: afterSwipe(async (holder, id) => {
      const increment = (cents: number) => holder.authorizations.increment(id, { increment_amount: cents })
      await increment(1000)
      await increment(9000)
      Object.assign(holder.webhooks, DECLINED_BY_STRIPE)
      await increment(500)
      holder.webhooks.overrule = { approved: true, reason: 'network_fallback' }
      await increment(7000)
    }),
    payments: ['authorized 130.00, 70.00 unapproved'],
    spentUsd: [120, 10],
  },
  {
    name: 'Stripe declining what we approved',
    play: afterSwipe(() => Promise.resolve(), DECLINED_BY_STRIPE),
    payments: ['failed 50.00'],
    spentUsd: [0, 0],
  },
  {
    name: 'Stripe approving what we declined',
    async play(holder, nextDay) {
      holder.webhooks.overrule = { approved: true, reason: 'webhook_timeout' }
      const { id } = await holder.swipe(20_000)
      nextDay()
      await capture(holder, id, 15_000)
    },
    payments: ['settled 150.00, 150.00 unapproved'],
    spentUsd: [150, 0],
  },
  {
    name: 'the reversal of what Stripe approved unasked',
    play: afterSwipe(({ authorizations }, id) => authorizations.reverse(id), UNASKED),
    payments: ['expired 50.00'],
    spentUsd: [0, 0],
  },
  {
    name: "a merchant's refunds, one of them taken back",
    play: afterSwipe(async (holder, id) => {
      const { transactions, webhooks, cardId } = holder
      const [captured] = (await capture(holder, id, 5000)).transactions
      const refund = await transactions.refund(captured.id, { refund_amount: 2000 })
      await transactions.createUnlinkedRefund({ card: cardId, amount: 700 })
      await webhooks.emit('issuing_transaction.created', { ...refund, id: `${refund.id}b`, amount: -2000 })
    }),
    payments: ['settled 50.00'],
    spentUsd: [50, 0],
    refundsUsd: [-20, 7, 20],
  },
]
