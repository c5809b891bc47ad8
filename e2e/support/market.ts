import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, beforeAll } from 'vitest'
import { NETWORK } from '@/sandbox/chain-client'
import { connectAgent } from './agent'
import { type Sandbox, startSandbox } from './sandbox'
import { startScriptedSeller } from './scripted-seller'

const STARTING_MICROS = 1_000_000_000n

export const sleepUntil = (unixSeconds: number) => sleep(Math.max(0, unixSeconds * 1000 - Date.now()))

/**
 * One sandbox for the tests of a suite. Each name is an agent with that daily cap and a seller of its own, so that
 * slow tests can run side by side.
 */
export function useMarket(dailyCapsUsd: Record<string, string>) {
  const sellers = new Map<string, Awaited<ReturnType<typeof startScriptedSeller>>>()
  const stops: (() => Promise<unknown>)[] = []
  let sandbox: Sandbox

  beforeAll(async () => {
    const payees = [{ host: '$seller', network: NETWORK.id, address: '$sellerPayTo' }]
    const agents = []
    for (const [name, dailyCapUsd] of Object.entries(dailyCapsUsd)) {
      const seller = await startScriptedSeller()
      stops.unshift(seller.stop)
      sellers.set(name, seller)
      payees.push({ host: seller.host, network: NETWORK.id, address: seller.payTo })
      const allowHosts = ['$seller', seller.host]
      agents.push({ name, policy: { allowHosts, allowNetworks: [NETWORK.id], maxUsdPerTx: '1', dailyCapUsd } })
    }
    await avoidMidnight()
    sandbox = await startSandbox({ config: { payees, agents } })
    stops.unshift(sandbox.stop)
    for (const seller of sellers.values()) seller.facilitatorUrl = sandbox.facilitatorUrl
  }, 360_000)

  afterAll(async () => {
    for (const stop of stops) await stop()
  })

  return async function enter(name: string) {
    const seller = sellers.get(name)
    async function connect() {
      const agent = await connectAgent(sandbox, name)
      stops.unshift(agent.close)
      return {
        ...agent,
        buy: (path = '/item', options = {}) => agent.call('fetch_paid', { url: seller.url + path, ...options }),
        statuses: async () => (await agent.call('list_payments')).payments.map((payment) => payment.status),
      }
    }
    return {
      sandbox,
      seller,
      agent: await connect(),
      /** The same agent, in another process. */
      connect,
      /** By the chain, in micro-USDC: what left the agent's wallet, and what its seller holds. */
      moved: async (payTo = seller.payTo) => ({
        spent: STARTING_MICROS - (await sandbox.chain.balanceOf(sandbox.agents[name].walletAddress)),
        received: await sandbox.chain.balanceOf(payTo),
      }),
    }
  }
}

/** Daily caps start again at midnight UTC, which would let a test's agent spend twice its cap. */
export async function avoidMidnight() {
  const midnightMs = new Date().setUTCHours(24, 0, 0, 0)
  if (midnightMs - Date.now() < 180_000) await sleepUntil(midnightMs / 1000)
}
