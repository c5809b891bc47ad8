import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { beforeAll, expect, it } from 'vitest'
import { addBuyer } from '@/client/testing/world'
import { addGatewayAgent, useGatewayWorld } from '../gateway/testing/world'
import { findPython } from './testing/python'

const world = useGatewayWorld()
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

it('pays the official seller from Python with a key alone, and is told of a denial', async () => {
  const agent = await addGatewayAgent(world, [world.seller], { policy: { maxUsdPerTx: '0.10' } })
  const settings = { BUDGETBRAKE_GATEWAY_URL: `${world.gateway.url}/`, BUDGETBRAKE_AGENT_KEY: agent.key }
  const run = (path: string) => pay(world.seller.url + path, settings)
  expect(await run('/weather')).toMatchObject({ code: 0, stdout: expect.stringContaining('sunny') })
  expect(await run('/report')).toMatchObject({ code: 1, stderr: expect.stringMatching(/^HTTP 402.*policy_denied/) })
  expect(await agent.spent()).toBe(10_000n)
  await expect.poll(agent.payments).toMatchObject([{ delivery: 'delivered' }])
})

it('pays from a program written for @x402/fetch, which ends by itself, and tells it of a denial', async () => {
  const buyer = await addBuyer(world, [world.seller], { policy: { maxUsdPerTx: '0.10' } })
  const run = (path: string) => pay(world.seller.url + path, buyer.environment, [process.execPath, 'pay.mjs'])
  expect(await run('/weather')).toMatchObject({ code: 0, stdout: expect.stringContaining('sunny') })
  expect(await run('/report')).toMatchObject({ code: 1, stderr: expect.stringContaining('policy_denied') })
  expect(await buyer.spent()).toBe(10_000n)
  expect(await buyer.payments()).toMatchObject([{ delivery: 'delivered' }])
})
