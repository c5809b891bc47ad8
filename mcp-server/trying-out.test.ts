import { generatePrivateKey } from 'viem/accounts'
import { describe, expect, it } from 'vitest'
import { serve } from '@/client/testing/serve'
import { startShop } from '@/client/testing/shop'
import { addBuyer, useWorld } from '@/client/testing/world'
import { launch, run } from '@/server/testing/command'
import { offer, OTHER_PAY_TO } from '@/testing/challenges'
import { addAgent } from '@/testing/factories'
import { temporaryFolder } from '@/testing/folder'
import { checkClock } from './doctor-checks'
import { connectMcp, runMcp } from './testing/launch'

const world = useWorld()

describe('diagnose_payment', () => {
  it('agrees with what fetch_paid then does, and reserves and records nothing', async () => {
    const [shop, other] = await Promise.all([startShop(world), startShop(world)])
    const buyer = await addBuyer(world, [shop], { policy: { stepUpUsd: '0.05', maxUsdPerTx: '0.10' } })
    const { call } = await connectMcp('new', buyer.environment)
    const { db } = world.server.services
    const books = () =>
      Promise.all([db.payment.count(), db.approval.count(), db.auditEvent.count(), call('get_budget')])
    shop.routes['/free'] = (response) => response.end()
    const keyed = { body: { q: 1 }, idempotencyKey: 'k' }

    for (const [terms, request, decision, outcome] of [
      [{}, keyed, 'allow', 'paid'],
      [{}, keyed, 'allow', 'paid'],
      [{}, { ...keyed, body: 'other' }, 'deny', 'idempotency_key_reused'],
      [{}, { maxAmountUsd: '0.001' }, 'deny', 'policy_denied'],
      [{ amount: '60000' }, {}, 'step_up', 'pending_approval'],
      [{ payTo: OTHER_PAY_TO }, {}, 'step_up', 'pending_approval'],
      [{ amount: '200000' }, {}, 'deny', 'policy_denied'],
      [{ network: 'eip155:1' }, {}, 'deny', 'policy_denied'],
      [{}, { url: other.url }, 'deny', 'policy_denied'],
      [{}, { url: `${shop.url}/free` }, 'free', 'free'],
    ] as const) {
      shop.challenge.accepts = [offer(terms)]
      const input = { url: shop.url, ...request }
      const before = [await books(), shop.sales.length]
      const verdict = await call('diagnose_payment', input)
      expect([await books(), shop.sales.length]).toEqual(before)
      const done = await call('fetch_paid', input)
      expect(done.status ?? done.error).toBe(outcome)
      expect(verdict).toMatchObject({ decision, reasons: done.reasons ?? [], next: expect.any(String) })
    }
    expect([other.visits, await buyer.spent()]).toEqual([[], 10_000n])
  })

  it("gives each offer's fate, and what became of a payment", async () => {
    const shop = await startShop(world)
    const { call } = await connectMcp('old', (await addBuyer(world, [shop])).environment)
    shop.challenge.accepts = [offer({ amount: '20000' }), offer()]
    expect(await call('diagnose_payment', { url: shop.url })).toMatchObject({
      amountUsd: '0.01',
      offers: [{ chosen: false, reasons: ['offer_not_chosen'] }, { chosen: true }],
    })
    const { intentId } = await call('fetch_paid', { url: shop.url })
    expect(await call('diagnose_payment', { intentId })).toMatchObject({ intentId, delivery: 'delivered' })
    for (const input of [{}, { intentId, url: shop.url }]) {
      expect(await call('diagnose_payment', input)).toMatchObject({ error: 'invalid_request' })
    }
    expect(await call('diagnose_payment', { intentId: 'pay_none' })).toMatchObject({ error: 'payment_not_found' })
  })
})

describe('doctor', () => {
  async function doctor(settings: Record<string, string>) {
    const { rpcUrl } = world.chain
    const local = { HOME: temporaryFolder(), BUDGETBRAKE_RPC_BASE: rpcUrl, BUDGETBRAKE_RPC_BASE_SEPOLIA: rpcUrl }
    const { code, stdout } = await runMcp(['doctor'], { ...local, ...settings })
    const marked = (mark: string) =>
      [...stdout.matchAll(new RegExp(`^${mark} +(\\w+)`, 'gm'))].map(([, check]) => check)
    return { code, stdout, passed: marked('ok'), failed: marked('FAIL') }
  }

  it('passes a good set-up, and fails each bad part by its name with how to mend it', async () => {
    const { environment, walletKey } = await addBuyer(world, [world.seller])
    const broken = (await serve((_, response) => response.writeHead(500).end())).origin
    expect(await doctor(environment)).toMatchObject({
      code: 0,
      passed: ['server', 'key', 'wallet', 'network', 'balance', 'clock'],
    })
    for (const [check, change, mend] of [
      ['server', { BUDGETBRAKE_URL: broken }, 'BUDGETBRAKE_URL'],
      ['key', { BUDGETBRAKE_AGENT_KEY: 'bb_agent_wrong' }, 'BUDGETBRAKE_AGENT_KEY'],
      ['wallet', { BUDGETBRAKE_WALLET_KEY: generatePrivateKey() }, 'register'],
      ['network', { BUDGETBRAKE_RPC_BASE_SEPOLIA: broken }, 'Set BUDGETBRAKE_RPC_BASE_SEPOLIA'],
    ] as const) {
      const found = await doctor({ ...environment, ...change })
      expect(found).toMatchObject({ code: 1, failed: [check], stdout: expect.stringContaining(mend) })
      expect(found.stdout).not.toContain(walletKey.slice(2))
    }
  })

  it('fails an empty wallet', async () => {
    const { key, walletKey } = await addAgent(world.server)
    const settings = {
      BUDGETBRAKE_URL: world.server.url,
      BUDGETBRAKE_AGENT_KEY: key,
      BUDGETBRAKE_WALLET_KEY: walletKey,
    }
    expect(await doctor(settings)).toMatchObject({ code: 1, failed: ['balance'] })
  })

  it('fails a clock that is off either way', () => {
    expect(checkClock(new Date(Date.now() + 60_000))).toMatchObject({ saw: expect.stringContaining('behind') })
    expect(checkClock(new Date(Date.now() - 60_000))).toMatchObject({ mend: expect.stringContaining('NTP') })
  })
})

describe('demo-seller', () => {
  it('is paid at the given payee through the given facilitator', async () => {
    const options = ['--facilitator', world.facilitator.url, '--pay-to', OTHER_PAY_TO, '--port', '0']
    const { output, stop } = launch(['demo-seller', ...options])
    await expect.poll(() => output.stdout).toContain('running at')
    const [url, host] = /http:\/\/([\d.:]+)/.exec(output.stdout)!
    const buyer = await addBuyer(world, [{ host, payTo: OTHER_PAY_TO }])
    expect(await buyer.buy({ url: `${url}/weather` })).toMatchObject({ status: 'paid', httpStatus: 200 })
    expect(await world.chain.balanceOf(OTHER_PAY_TO)).toBe(10_000n)
    expect(await stop()).toMatchObject({ code: 0 })
  })

  it('names a missing option, a payee that nobody owns, and a facilitator that is none', async () => {
    const none = (await serve((_, response) => response.writeHead(404).end())).origin
    for (const [payee, named] of [
      [[], '--pay-to'],
      [['--pay-to', `0x${'0'.repeat(40)}`], 'burn address'],
      [['--pay-to', OTHER_PAY_TO], 'did not answer as an x402 facilitator'],
    ] as const) {
      const ended = await run(['demo-seller', '--port', '0', '--facilitator', none, ...payee])
      expect(ended).toMatchObject({ code: 1, stderr: expect.stringContaining(named) })
    }
  })
})
