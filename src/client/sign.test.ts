import { expect, it } from 'vitest'
import { BASE, NETWORKS } from '@/chains/networks'
import { toUnixSeconds } from '@/core/time'
import { offer, OTHER_PAY_TO } from '@/testing/challenges'
import type { AllowedX402 as Allowed } from './agent-api'
import { startShop } from './testing/shop'
import { addBuyer, startRelay, useWorld } from './testing/world'
import { walletFromKey } from './wallet'

const world = useWorld()
const inSeconds = (seconds: number) => String(toUnixSeconds(new Date()) + seconds)

type Lie = (answer: Allowed) => unknown
const inMessage =
  (changes: object): Lie =>
  (answer) =>
    Object.assign(answer.typedData.message, changes)
const inDomain =
  (changes: object): Lie =>
  (answer) =>
    Object.assign(answer.typedData.domain, changes)
const inTypedData =
  (changes: object): Lie =>
  (answer) =>
    Object.assign(answer.typedData, changes)
const withOffer =
  (offerIndex: number | null, message = {}): Lie =>
  (answer) => {
    Object.assign(answer, { offerIndex })
    inMessage(message)(answer)
  }

/** Buys through a server that alters what it allowed. Only the first offer is one that policy would choose. */
async function buyFromLiar(lie: Lie) {
  const [shop, relay] = await Promise.all([startShop(world), startRelay(world)])
  shop.challenge.accepts = [
    offer(),
    offer({ extra: { assetTransferMethod: 'permit2' } }),
    offer({ resource: 'https://other.example/data' }),
    offer({ amount: '20001' }),
  ]
  relay.alter = (procedure, answer) => procedure === 'authorize' && lie(answer as unknown as Allowed)
  const buyer = await addBuyer(world, [shop])
  const wallet = walletFromKey(buyer.walletKey, 'The key')
  const signedAt: number[] = []
  const signTypedData: typeof wallet.signTypedData = (data) => {
    signedAt.push(Date.now())
    return wallet.signTypedData(data)
  }
  const { buy } = buyer.connect({ ...relay, openSigner: () => ({ address: wallet.address, signTypedData }) })
  return { result: await buy({ url: shop.url, maxAmountUsd: '0.02' }), signedAt, shop, buyer }
}

it.each<[string, Lie, string]>([
  ['another wallet', inMessage({ from: OTHER_PAY_TO }), 'wallet_mismatch'],
  ['another payee', inMessage({ to: OTHER_PAY_TO }), 'signing_refused'],
  ['another amount', inMessage({ value: '10001' }), 'signing_refused'],
  ['an offer that the seller did not make', withOffer(9), 'signing_refused'],
  ['no offer', withOffer(null), 'signing_refused'],
  ['an offer that is not payable', withOffer(1), 'signing_refused'],
  ["an offer for another host's resource", withOffer(2), 'signing_refused'],
  ['an offer above maxAmountUsd', withOffer(3, { value: '20001' }), 'policy_denied'],
  ['a longer window', (answer) => inMessage({ validBefore: inSeconds(400) })(answer), 'signing_refused'],
  [
    'a window next year',
    inMessage({ validAfter: inSeconds(31e6), validBefore: inSeconds(31e6 + 60) }),
    'signing_refused',
  ],
  ['a window that has not begun', (answer) => inMessage({ validAfter: inSeconds(200) })(answer), 'signing_refused'],
  ['a window that is not a number', inMessage({ validBefore: '0xffffffffff' }), 'signing_refused'],
  ['another token', inDomain({ verifyingContract: OTHER_PAY_TO }), 'signing_refused'],
  ['another chain', inDomain({ chainId: 1 }), 'signing_refused'],
  [
    'real money',
    inDomain({ chainId: 8453, name: 'USD Coin', verifyingContract: NETWORKS[BASE].usdc.address }),
    'signing_refused',
  ],
  ['another kind of message', inTypedData({ primaryType: 'Permit' }), 'signing_refused'],
  ['other fields', inTypedData({ types: { TransferWithAuthorization: [] } }), 'signing_refused'],
])('signs nothing for a server that asks for %s, and says so', async (_, lie, error) => {
  const { result, signedAt, shop, buyer } = await buyFromLiar(lie)
  expect(result).toMatchObject({ error })
  expect([signedAt, shop.sales]).toEqual([[], []])
  expect(await buyer.payments()).toMatchObject([{ status: 'authorized', inDoubt: true }])
})

it("waits out a server's clock that is a little ahead, so that the window is never longer", async () => {
  let validBefore = ''
  const { result, signedAt } = await buyFromLiar((answer) =>
    inMessage({ validBefore: (validBefore = inSeconds(302)) })(answer),
  )
  expect(result).toMatchObject({ status: 'paid', body: 'the goods' })
  expect(Number(validBefore) * 1000 - signedAt[0]!).toBeLessThanOrEqual(300_000)
})

it('tells the agent the amount that it signed, not the one that the server claims', async () => {
  const { result, buyer } = await buyFromLiar((answer) => Object.assign(answer, { amountUsd: '0.00' }))
  expect([result.amountUsd, await buyer.spent()]).toEqual(['0.01', 10_000n])
})
