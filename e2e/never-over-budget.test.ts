import { describe, test } from 'vitest'
import { sleepUntil, useMarket } from './support/market'
import { sellHonestly } from './support/scripted-seller'

const OVER_CAP = { error: 'policy_denied', reasons: ['daily_cap_exceeded'] }
/** Well past the sandbox's confirmation depth, and the indexer's next look. */
const MARGIN_SECONDS = 6
/** Authorizations lapse in real time. */
const SLOW = { timeout: 240_000 }

describe.concurrent('on a running chain', SLOW, () => {
  const enter = useMarket({ crowd: '0.05', hoarded: '0.03' })

  test('30 calls at once from 3 processes move exactly the cap', async ({ expect }) => {
    const { sandbox, agent, connect, moved } = await enter('crowd')
    const processes = [agent, await connect(), await connect()]
    const url = `${sandbox.sellerUrl}/weather`

    const answers = await Promise.all(
      Array.from({ length: 30 }, (_, n) => processes[n % 3].call('fetch_paid', { url })),
    )

    expect(await moved(sandbox.sellerPayTo)).toEqual({ spent: 50_000n, received: 50_000n })
    expect(answers.filter((answer) => answer.status === 'paid')).toMatchObject(Array(5).fill({ httpStatus: 200 }))
    expect(answers.filter((answer) => answer.status !== 'paid')).toMatchObject(Array(25).fill(OVER_CAP))
    await expect.poll(agent.statuses).toEqual(Array(5).fill('settled'))
    expect(await agent.call('get_budget')).toMatchObject({ spentTodayUsd: '0.05', capLevel: 'exhausted' })
    await sandbox.verify()
  })

  test('a seller that keeps authorizations and settles late cannot take more than the cap', async ({ expect }) => {
    const { sandbox, seller, agent, moved } = await enter('hoarded')
    seller.offer.maxTimeoutSeconds = 55
    const excuses = ['refuse', 'fail', 'hangUp']
    seller.sell = (sale) => sale[excuses[seller.sales.length % 3]]()

    for (const path of ['/a', '/b', '/c']) await agent.buy(path)
    expect(await agent.buy('/d')).toMatchObject(OVER_CAP)
    const deadlines = seller.sales.map((sale) => Number(sale.authorization.validBefore))

    // By now the leases have lapsed too, and nothing has moved.
    await sleepUntil(deadlines[0] - 22)
    expect(await agent.buy('/e')).toMatchObject(OVER_CAP)
    expect(await moved()).toEqual({ spent: 0n, received: 0n })
    for (const sale of seller.sales) await sale.settle()

    seller.sell = sellHonestly
    await sleepUntil(deadlines[2] + MARGIN_SECONDS)
    await expect.poll(agent.statuses).toEqual(['settled', 'settled', 'settled'])
    expect(await agent.buy('/f')).toMatchObject(OVER_CAP)
    expect(await moved()).toEqual({ spent: 30_000n, received: 30_000n })
    await sandbox.verify()
  })
})

describe.concurrent('on a chain that stalls', SLOW, () => {
  const enter = useMarket({ unsettled: '0.03' })

  test('what is never settled returns to the budget only once the chain shows it lapsed', async ({ expect }) => {
    const { sandbox, seller, agent, moved } = await enter('unsettled')
    // So that the indexer is known to be at work when the chain stops.
    await agent.buy('/first')
    await expect.poll(agent.statuses).toEqual(['settled'])
    seller.offer.maxTimeoutSeconds = 30
    await sandbox.chain.client.setIntervalMining({ interval: 0 })

    seller.sell = (sale) => sale.refuse()
    expect(await agent.buy('/refused')).toMatchObject({ error: 'payment_rejected' })
    seller.sell = (sale) => sale.deliver()
    expect(await agent.buy('/given-away')).toMatchObject({ status: 'paid' })

    const validBefore = Number(seller.sales[2].authorization.validBefore)
    await sleepUntil(validBefore + MARGIN_SECONDS)
    expect(Number((await sandbox.chain.client.getBlock()).timestamp)).toBeLessThan(validBefore - 20)
    expect(await agent.buy('/too-early')).toMatchObject(OVER_CAP)
    expect(await agent.call('get_budget')).toMatchObject({ remainingTodayUsd: '0.00' })

    await sandbox.chain.client.setIntervalMining({ interval: 1 })
    await expect.poll(agent.statuses).toEqual(['expired', 'failed', 'settled'])
    expect(await agent.call('get_budget')).toMatchObject({ remainingTodayUsd: '0.02' })
    expect(await moved()).toEqual({ spent: 10_000n, received: 10_000n })

    seller.sell = sellHonestly
    for (const path of ['/a', '/b']) expect(await agent.buy(path)).toMatchObject({ status: 'paid' })
    for (const sale of seller.sales) await sale.settle()
    expect(await moved()).toEqual({ spent: 30_000n, received: 30_000n })
    await sandbox.verify()
  })
})
