import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { avoidMidnight } from '../support/market'
import { startSandbox } from '../support/sandbox'
import {
  button,
  enterCredentials,
  findBarriers,
  findOverflow,
  follow,
  LAPTOP,
  launchBrowser,
  openWindow,
  PHONE,
  see,
  untilLoaded,
} from './testing/browser'
import { listPages } from './testing/pages'

let sandbox, browser

beforeAll(avoidMidnight, 200_000)

beforeAll(async () => {
  ;[sandbox, browser] = await Promise.all([startSandbox({ args: ['--demo'] }), launchBrowser()])
})

afterAll(() => Promise.all([browser?.close(), sandbox?.stop()]))

async function signInAsOwner(screen = LAPTOP) {
  const { page, errors } = await openWindow(browser, sandbox.url, screen)
  onTestFinished(() => page.context().close())
  await page.goto('/sign-in')
  await enterCredentials(page, sandbox.owner)
  await page.waitForURL('**/app')
  return { page, errors }
}

test('the overview shows what the demo did, without a scroll', async () => {
  const { page } = await signInAsOwner()
  await page.getByRole('application', { name: 'Last 30 days' }).waitFor()

  const activity = await page.getByRole('region', { name: 'Latest activity' }).textContent()
  expect(activity).toContain('analyst paid $0.50 Test')
  expect(activity).toContain('analyst used up its mandate of $1.50 Test')
  await see(page.getByRole('region', { name: 'Waiting for approval' }), '1 payment')
  await see(page.getByRole('region', { name: 'Spent today' }), '$3.87 of $23.00')
  await see(page.getByRole('region', { name: 'Nearest to their caps' }), '$1.00 of $1.20')
  expect(await page.evaluate(() => document.documentElement.scrollHeight)).toBe(LAPTOP.viewport.height)

  await follow(page, 'Audit')
  await see(page, '$0.85 Test left the wallet of intern outside the policy')
  await page.getByText('intern was denied').first().click()
  await see(page, 'The limit was $0.10.')
  await follow(page, 'Change the policy')
  expect(await page.getByLabel('Most per payment').inputValue()).toBe('0.10')
})

test.each([
  ['on a laptop, in English', LAPTOP],
  ['on a phone, in Spanish and dark', { ...PHONE, locale: 'es-MX', colorScheme: 'dark' }],
])(
  'every page is free of errors, overflow and barriers %s',
  async (_name, screen) => {
    const { page, errors } = await signInAsOwner(screen)
    const faults = []
    for (const path of await listPages(sandbox)) {
      await page.goto(path)
      await untilLoaded(page)
      const found = [...(await findOverflow(page)), ...(await findBarriers(page)), ...errors.splice(0)]
      faults.push(...found.map((fault) => `${path}: ${fault}`))
    }
    expect(faults).toEqual([])
    expect(await page.locator('html').getAttribute('lang')).toBe(screen.locale ? 'es' : 'en')
  },
  300_000,
)

test('a filter lives in the URL', async () => {
  const { page } = await signInAsOwner()
  await follow(page, 'Audit')
  await page.getByLabel('Event').selectOption('Payment settled')
  await page.waitForURL('**/app/audit?type=payment.settled')
  await page.reload()
  await untilLoaded(page)
  expect(await page.getByRole('listitem').allTextContents()).toEqual([
    ...Array(3).fill(expect.stringContaining('analyst paid $0.50')),
    expect.stringContaining('scout paid $0.50'),
    expect.stringContaining('assistant paid $0.01'),
    expect.stringContaining('searcher paid $0.50'),
    expect.stringContaining('lead paid $0.50'),
    expect.stringContaining('scout paid $0.01'),
  ])
  await page.getByLabel('Event').selectOption('Approval given')
  await see(page, 'Owner approved $0.50 Test from scout')
})

test('a transfer that is marked as expected no longer counts as spend', async () => {
  const { page } = await signInAsOwner()
  await follow(page, 'Review transfers')
  await button(page, 'Mark as expected').click()
  await button(page.getByRole('dialog'), 'Mark as expected').click()
  await see(page.getByRole('listitem'), /^Expected$/)

  await follow(page, 'Overview')
  await see(page, '$3.02 of $23.00')
  expect(await page.getByRole('link', { name: 'Review transfers' }).count()).toBe(0)
})
