import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { beforeAll, expect, it } from 'vitest'
import { sellHonestly, startShop } from '@/client/testing/shop'
import { addBuyer, startRelay, useWorld } from '@/client/testing/world'
import { OTHER_PAY_TO } from '@/testing/challenges'
import { findPython } from './testing/python'

const world = useWorld()
let python: string
beforeAll(async () => void (python = await findPython()), 600_000)

function pay(url: string, settings: Record<string, string>, [program, example] = [python, 'pay.py']) {
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, ...settings }
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile(program, [join(import.meta.dirname, example), url], { env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    )
  })
}

it('pays the official seller and reports the delivery', async () => {
  const buyer = await addBuyer(world, [world.seller])
  expect(await pay(`${world.seller.url}/weather`, buyer.environment)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('sunny'),
  })
  expect(await buyer.spent()).toBe(10_000n)
  expect(await buyer.payments()).toMatchObject([{ delivery: 'delivered' }])
})

it('retries a version 1 seller that hung up with the same authorization, under a lease', async () => {
  const [shop, relay] = await Promise.all([startShop(world, 1), startRelay(world)])
  const buyer = await addBuyer(world, [shop])
  const settings = { ...buyer.environment, BUDGETBRAKE_URL: relay.serverUrl }
  shop.sell = ({ response }) => response.destroy()
  expect(await pay(shop.url, settings)).toMatchObject({ code: 1 })
  shop.sell = () => undefined
  relay.alter = (procedure) => procedure === 'renewLease' && sellHonestly(shop.sales[1]!)
  expect(await pay(shop.url, settings)).toMatchObject({ code: 0, stdout: 'the goods' })
  expect(shop.sales[1]!.payment).toEqual(shop.sales[0]!.payment)
  expect(await buyer.spent()).toBe(10_000n)
})

it("contacts no host that is not allowed, and signs no terms but the seller's", async () => {
  const [shop, other, relay] = await Promise.all([startShop(world), startShop(world), startRelay(world)])
  const settings = { ...(await addBuyer(world, [shop])).environment, BUDGETBRAKE_URL: relay.serverUrl }
  relay.alter = (procedure, { typedData }) =>
    procedure === 'authorize' && Object.assign(typedData.message, { to: OTHER_PAY_TO })
  expect(await pay(other.url, settings)).toMatchObject({ code: 1, stderr: expect.stringContaining('host_not_allowed') })
  expect(await pay(shop.url, settings)).toMatchObject({ code: 1, stderr: expect.stringContaining("not the seller's") })
  expect([other.visits, shop.sales]).toEqual([[], []])
})

it('pays from a program written for @x402/fetch, which ends by itself, and tells it of a denial', async () => {
  const buyer = await addBuyer(world, [world.seller], { policy: { maxUsdPerTx: '0.10' } })
  const run = (path: string) => pay(world.seller.url + path, buyer.environment, [process.execPath, 'pay.mjs'])
  expect(await run('/weather')).toMatchObject({ code: 0, stdout: expect.stringContaining('sunny') })
  expect(await run('/report')).toMatchObject({ code: 1, stderr: expect.stringContaining('policy_denied') })
  expect(await buyer.spent()).toBe(10_000n)
  expect(await buyer.payments()).toMatchObject([{ delivery: 'delivered' }])
})
