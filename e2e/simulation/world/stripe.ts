import type { StripeAccount } from '@/sandbox/stripe/account'
import { AUTHORIZATION_HELPERS } from '@/sandbox/stripe/authorizations'
import type { Fault } from '@/sandbox/stripe/faults'
import type { StripeEvent } from '@/sandbox/stripe/objects'
import { TRANSACTION_HELPERS } from '@/sandbox/stripe/transactions'
import type { Scene } from './scene'

/** More than any run sends. */
const MOST_REQUESTS = 200

const REFUND_MISHAPS: Record<string, Omit<Fault, 'on'>> = {
  'makes a refund and hangs up': { reset: true, effect: 'done' },
  'hangs up before a refund': { reset: true },
  'makes a refund and stores a 500': { status: 500, effect: 'done' },
  'stores a 500 and makes the refund later': { status: 500, effect: 'later' },
  'stores a 500 and makes no refund': { status: 500 },
  'limits its rate': { status: 429 },
}

/** Calls one of the stand-in's test helpers, which play the merchant. */
export async function asMerchant<Result>(
  account: StripeAccount,
  action: string,
  params = {},
  id = '',
): Promise<Result> {
  const helper = [...AUTHORIZATION_HELPERS, ...TRANSACTION_HELPERS].find(({ path }) => path.endsWith(`/${action}`))!
  return (await helper.prepare(account, params, id)()) as Result
}

/** Plans what becomes of each request for a refund and each read, until `account.faults` is emptied. */
export function spoilStripeApi(scene: Scene, account: StripeAccount): void {
  const noteFault = (name?: string) => async (): Promise<void> => void (name && scene.journal.fault(`Stripe ${name}`))
  const refunding = (): Promise<void> =>
    scene.reach(
      'refunding',
      scene.purchases.find(({ rail, server }) => rail === 'refund' && server !== undefined),
    )
  for (let request = 0; request < MOST_REQUESTS; request++) {
    const name = scene.drawMisbehaviour('providers', 'refunds', Object.keys(REFUND_MISHAPS))
    account.faults.push({
      on: 'POST /v1/refunds',
      before: noteFault(name),
      after: refunding,
      ...REFUND_MISHAPS[name ?? ''],
    })
    const failing = scene.drawMisbehaviour('messages', 'reads', ['fails a read'])
    account.faults.push({ on: 'GET ', before: noteFault(failing), status: failing ? 503 : undefined })
  }
}

/** Sends the ordinary events of a round out of order. Some are lost for good, and some come again in a later round. */
export function eventSender(scene: Scene, { webhooks }: StripeAccount): () => Promise<void> {
  webhooks.holding = true
  let later: StripeEvent[] = []
  return async () => {
    const events = scene.random('event order').shuffle([...later, ...webhooks.take()])
    later = []
    await Promise.all(
      events.map(async (event) => {
        const drawMisbehaviour = scene.drawMisbehaviour('providers', 'events', ['lost', 'late', 'repeated later'])
        if (drawMisbehaviour) scene.journal.fault(`Stripe's event ${drawMisbehaviour}`, event.type)
        if (drawMisbehaviour && drawMisbehaviour !== 'lost') later.push(event)
        if (drawMisbehaviour === 'lost' || drawMisbehaviour === 'late') return
        if ((await webhooks.deliver(event)).status !== 200) later.push(event)
      }),
    )
  }
}
