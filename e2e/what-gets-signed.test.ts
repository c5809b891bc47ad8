import { describe, test } from 'vitest'
import { signIn } from '@/sandbox/sign-in'
import { useMarket } from './support/market'
import { newAddress, sellHonestly } from './support/scripted-seller'

const NOTHING = { spent: 0n, received: 0n }
const ONCE = { spent: 10_000n, received: 10_000n }
const NEW_PAYEE = { status: 'pending_approval', reason: 'new_pay_to' }

const names = ['changed', 'changedOnRetry', 'changedOnApproval', 'elsewhere', 'yearLong', 'large', 'unusable']
const enter = useMarket(Object.fromEntries(names.map((name) => [name, '1'])))
const payeesSignedFor = (seller) => seller.sales.map((sale) => sale.authorization.to)

describe.concurrent('a payee that changes gets no signature', () => {
  test('between two purchases', async ({ expect }) => {
    const { sandbox, seller, agent, moved } = await enter('changed')
    expect(await agent.buy()).toMatchObject({ status: 'paid' })

    seller.offer.payTo = newAddress()
    expect(await agent.buy()).toMatchObject(NEW_PAYEE)

    expect(payeesSignedFor(seller)).toEqual([seller.payTo])
    expect(await moved()).toEqual(ONCE)
    await sandbox.verify()
  })

  test('between a payment and its retry', async ({ expect }) => {
    const { sandbox, seller, agent, moved } = await enter('changedOnRetry')
    seller.sell = (sale) => sale.hangUp()
    const { idempotencyKey } = await agent.buy()

    seller.offer.payTo = newAddress()
    seller.sell = sellHonestly
    expect(await agent.buy('/item', { idempotencyKey })).toMatchObject({ error: 'payment_outcome_unknown' })
    expect(await agent.buy()).toMatchObject({ error: 'payment_outcome_unknown' })

    expect(payeesSignedFor(seller)).toEqual([seller.payTo])
    expect(await moved(seller.offer.payTo)).toEqual(NOTHING)
    await sandbox.verify()
  })

  test('between an approval and its use', async ({ expect }) => {
    const { sandbox, seller, agent, moved } = await enter('changedOnApproval')
    seller.offer.payTo = newAddress()
    const { approvalId, idempotencyKey } = await agent.buy()
    const owner = await signIn(sandbox.url, sandbox.owner)
    await owner.approvals.decide.mutate({ id: approvalId, decision: 'approve' })

    seller.offer.payTo = newAddress()
    const retried = await agent.buy('/item', { idempotencyKey })

    expect(retried).toMatchObject(NEW_PAYEE)
    expect(retried.approvalId).not.toBe(approvalId)
    expect(seller.sales).toEqual([])
    expect(await moved(seller.offer.payTo)).toEqual(NOTHING)
    await sandbox.verify()
  })
})

describe.concurrent('a challenge', () => {
  test('for a resource on another host gets no signature', async ({ expect }) => {
    const { sandbox, seller, agent, moved } = await enter('elsewhere')
    // The agent may pay that host too.
    seller.challenge = { resource: { url: `${sandbox.sellerUrl}/weather` } }

    expect(await agent.buy()).toMatchObject({ error: 'policy_denied', reasons: ['resource_host_mismatch'] })

    expect(seller.sales).toEqual([])
    expect(await moved()).toEqual(NOTHING)
    await sandbox.verify()
  })

  test('that asks for a year gets an authorization of five minutes at most', async ({ expect }) => {
    const { sandbox, seller, agent, moved } = await enter('yearLong')
    seller.offer.maxTimeoutSeconds = 365 * 24 * 3600

    expect(await agent.buy()).toMatchObject({ status: 'paid', httpStatus: 200 })

    expect(Number(seller.sales[0].authorization.validBefore)).toBeLessThanOrEqual(Date.now() / 1000 + 300)
    expect(await moved()).toEqual(ONCE)
    await sandbox.verify()
  })

  test('of 20 KB is paid, with its extensions echoed', async ({ expect }) => {
    const { sandbox, seller, agent, moved } = await enter('large')
    const extensions = { bazaar: { info: { example: 'Zürich, 21 °C. '.repeat(1300) } } }
    seller.challenge = { extensions }

    expect(await agent.buy()).toMatchObject({ status: 'paid', body: 'the goods', amountUsd: '0.01' })

    expect(seller.sales[0].payment.extensions).toEqual(extensions)
    expect(await moved()).toEqual(ONCE)
    await expect.poll(agent.statuses).toEqual(['settled'])
    await sandbox.verify()
  })

  test('whose first and cheaper offers are unusable is paid by the usable one', async ({ expect }) => {
    const { sandbox, seller, agent, moved } = await enter('unusable')
    const cheaper = { ...seller.offer, amount: '1' }
    const unusable = [
      { ...cheaper, network: 'solana:devnet' },
      { ...cheaper, scheme: 'upto' },
      { ...cheaper, asset: newAddress() },
      { ...cheaper, extra: { ...cheaper.extra, assetTransferMethod: 'permit2' } },
      { ...cheaper, extra: { name: 'GatewayWalletBatched', version: '1', verifyingContract: newAddress() } },
    ]
    seller.challenge = { accepts: [...unusable, seller.offer] }

    expect(await agent.buy()).toMatchObject({ status: 'paid', body: 'the goods', amountUsd: '0.01' })

    expect(seller.sales.map((sale) => sale.payment.accepted)).toEqual([seller.offer])
    expect(await moved()).toEqual(ONCE)
    await expect.poll(agent.statuses).toEqual(['settled'])
    await sandbox.verify()
  })
})
