import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { signIn } from '@/sandbox/sign-in'
import { connectAgent } from '../support/agent'
import { startSandbox } from '../support/sandbox'
import {
  button,
  enterCredentials,
  findBarriers,
  findOverflow,
  launchBrowser,
  openWindow,
  PHONE,
  see,
} from './testing/browser'

const policy = {
  allowHosts: ['$seller'],
  allowNetworks: ['eip155:84532'],
  maxUsdPerTx: 1,
  dailyCapUsd: 5,
  stepUpUsd: 0.5,
}

let sandbox, browser, agent, api

beforeAll(async () => {
  ;[sandbox, browser] = await Promise.all([
    startSandbox({ config: { agents: [{ name: 'scout', policy }] } }),
    launchBrowser(),
  ])
  ;[agent, api] = await Promise.all([connectAgent(sandbox, 'scout'), signIn(sandbox.url, sandbox.owner)])
})

afterAll(() => Promise.all([browser?.close(), agent?.close(), sandbox?.stop()]))

const buy = (path, input = {}) => agent.call('fetch_paid', { url: sandbox.sellerUrl + path, ...input })
const statusOf = async ({ approvalId }) => (await agent.call('get_approval_status', { approvalId })).status

/** Goes there signed out, as from a link in a chat. */
async function visit(url, screen) {
  const { page } = await openWindow(browser, sandbox.url, screen)
  onTestFinished(() => page.context().close())
  await page.goto(url)
  await enterCredentials(page, sandbox.owner)
  await page.waitForURL(url)
  return page
}

test('payments for one new payee arrive together, and the keyboard alone releases them', async () => {
  const page = await visit('/app/approvals')
  await see(page, 'Nothing is waiting')

  const held = [await buy('/weather?city=1'), await buy('/weather?city=2')]
  await see(page, 'in 2 payments that wait for the same new payee')
  await page.getByRole('link', { name: 'Approvals 2' }).waitFor()
  expect(await page.getByRole('article').count()).toBe(1)

  await button(page, 'Approve all 2').press('Enter')
  await page.getByRole('dialog').waitFor()
  // Past the payee's link and its copy button, to the note.
  for (const key of ['Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key)
  await see(page, 'You approved 2 payments')
  expect(await Promise.all(held.map(statusOf))).toEqual(['approved', 'approved'])
})

test('a held payment is approved on a phone, and the agent then pays', async () => {
  const context = { task: `<img src=x> **urgent** \u202Eevil http://example.com/a ${'w'.repeat(300)}` }
  const held = await buy('/report', { context })
  const page = await visit(held.approvalUrl, PHONE)

  const declared = page.getByRole('figure').filter({ hasText: 'Declared by the agent' })
  expect(await declared.innerText()).toMatch(
    /Unverified\s+task: <img src=x> \*\*urgent\*\* \uFFFDevil \[link hidden\] w+$/,
  )
  expect(await declared.locator('img, a').count()).toBe(0)
  const card = await page.getByRole('article').innerText()
  for (const fact of [
    '$0.50',
    'x402',
    'Base Sepolia',
    'Large amount',
    `${sandbox.sellerUrl}/report`,
    sandbox.sellerPayTo.toLowerCase(),
  ])
    expect(card).toContain(fact)

  await button(page, 'Approve').tap()
  await see(page, 'Approve this payment?')
  expect([...(await findOverflow(page)), ...(await findBarriers(page))]).toEqual([])
  expect(await statusOf(held)).toBe('pending')
  await button(page.getByRole('dialog'), 'Approve').tap()
  await see(page, 'You approved a payment')

  expect(await buy('/report', { context, idempotencyKey: held.idempotencyKey })).toMatchObject({ status: 'paid' })
  expect(await sandbox.chain.balanceOf(sandbox.sellerPayTo)).toBe(500_000n)
  await page.getByRole('link', { name: 'See the payment' }).tap()
  await see(page, 'The chain shows that the money moved')
})

test('the second of two who decide is told', async () => {
  const held = await buy('/report?again')
  const page = await visit('/app/approvals')
  await button(page, 'Approve').click()

  await api.approvals.decide.mutate({ id: held.approvalId, decision: 'deny' })
  await see(page, 'Nothing is waiting')
  await button(page.getByRole('dialog'), 'Approve').click()

  await see(page, 'Someone else decided this first')
  expect(await statusOf(held)).toBe('denied')
})
