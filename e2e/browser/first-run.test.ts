import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { startMcpAgent } from '@/sandbox/mcp-agent'
import { temporaryFolder } from '@/testing/folder'
import { button, enterCredentials, follow, launchBrowser, openWindow, see } from './testing/browser'
import { startEmptyServer } from './testing/empty-server'

// One story, from an empty database: each test goes on from where the one before ended.

const OWNER = { email: 'owner@example.com', password: 'a long passphrase' }

let server, browser, page, agentUrl

beforeAll(async () => {
  ;[server, browser] = await Promise.all([startEmptyServer(), launchBrowser()])
  ;({ page } = await openWindow(browser, server.url))
})

afterAll(() => Promise.all([browser?.close(), server?.stop()]))

test('the set-up link makes the first owner, once', async () => {
  await page.goto('/')
  await see(page, 'Open the set-up link that the server printed')

  await page.goto(server.setupLink)
  await page.getByLabel('Organization name').fill('Example')
  await page.getByLabel('Your name').fill('Owner')
  await enterCredentials(page, OWNER)
  await see(page, 'Put your first agent on a budget')

  await page.goto(server.setupLink)
  await see(page, 'The set-up link has been used')
  expect(await page.getByRole('textbox').count()).toBe(0)
})

test('a new agent takes values as they are typed, and pays only test money', async () => {
  await page.goto('/app')
  await follow(page, 'New agent')
  await page.getByLabel('Name').fill('scout')
  await page.getByLabel('Allowed hosts').fill('https://API.example.com/v1 ')
  await page.getByLabel('Most per payment').fill('0,25')
  await page.getByLabel('Daily cap').fill('1,000')
  await button(page, 'Create agent').click()
  await see(page, 'The comma could mean decimals or thousands')

  expect(await page.getByLabel('Allowed hosts').inputValue()).toBe('api.example.com')
  expect(await page.getByRole('radio', { name: 'Base Sepolia' }).isChecked()).toBe(true)
  await page.getByLabel('Daily cap').fill(' $5 ')
  await button(page, 'Create agent').click()
  await page.waitForURL('**/connect')
  agentUrl = page.url().replace('/connect', '')
})

test('the downloaded file and the snippet connect the agent, until its key is revoked', async () => {
  const folder = temporaryFolder()
  const file = join(folder, 'my tools', 'budgetbrake-mcp.mjs')
  const [download] = await Promise.all([page.waitForEvent('download'), follow(page, 'budgetbrake-mcp.mjs')])
  await download.saveAs(file)
  await page.getByLabel('Where you saved it').fill(file)

  const env = { HOME: folder, PATH: process.env.PATH }
  const command = await page.getByText('wallet create').innerText()
  await page
    .getByLabel('Wallet address')
    .fill(execFileSync('sh', ['-c', command], { env, encoding: 'utf8', stdio: 'pipe' }))
  await button(page, 'Save').click()
  await see(page, /^Saved$/)
  await button(page, 'New key').click()
  await button(page, 'Create key').click()
  const key = await page.getByRole('dialog').locator('pre').innerText()
  await button(page, 'Done').click()
  await page.getByRole('radio', { name: 'Cursor' }).click()
  const launch = JSON.parse(await page.getByText('mcpServers').innerText()).mcpServers.budgetbrake

  const agent = await startMcpAgent({ ...launch, env: { ...launch.env, ...env } })
  onTestFinished(() => agent.close())
  expect(await agent.call('get_budget')).toMatchObject({
    dailyCapUsd: '5.00',
    maxUsdPerTx: '0.25',
    allowHosts: ['api.example.com'],
  })
  await see(page, 'The agent has reached this server')

  await follow(page, 'Keys')
  await button(page, 'Revoke').click()
  expect(await page.content()).not.toContain(key)
  expect(await page.getByRole('checkbox', { name: 'Cancel the approvals' }).isChecked()).toBe(true)
  await button(page.getByRole('dialog'), 'Revoke').click()
  await see(page, /^Revoked$/)
  expect(await agent.call('get_budget')).toMatchObject({ error: 'unauthorized' })
})

test('a policy keeps its versions, and an old form cannot undo a newer one', async () => {
  const otherTab = await page.context().newPage()
  await Promise.all([page, otherTab].map((tab) => tab.goto(`${agentUrl}/policy`)))
  await otherTab.getByLabel('Most per payment').fill('2')

  await page.getByLabel('Daily cap').fill('3')
  await button(page, 'Save').click()
  await see(page, 'Version 2')
  expect(await page.getByRole('listitem').first().innerText()).toMatch(/Owner.*Daily cap: \$5\.00\$3\.00$/s)

  await button(otherTab, 'Save').click()
  await see(otherTab, 'Nothing was saved')
  await button(otherTab, 'Show the latest').click()
  expect(await otherTab.getByLabel('Daily cap').inputValue()).toBe('3.00')
  await otherTab.close()
})

test('the overview says why budget stays reserved while no indexer reads the chain', async () => {
  await page.goto('/app')
  await see(page, /The indexer has not read Base Sepolia yet.*its budget stays reserved/)
})

test('an invited viewer sees the controls disabled, with the reason', async () => {
  await page.goto('/app/settings/people')
  await button(page, 'Invite someone').click()
  await page.getByLabel('Email').fill('viewer@example.com')
  await button(page, 'Create link').click()
  const link = await page.getByRole('dialog').locator('pre').innerText()

  const { page: viewer, errors } = await openWindow(browser, server.url)
  await viewer.goto(link)
  await viewer.getByLabel('Your name').fill('Viewer')
  await viewer.getByLabel('Password').fill('another passphrase')
  await button(viewer, 'Accept invitation').click()
  await viewer.waitForURL('**/app')

  await viewer.goto(`${agentUrl}/policy`)
  await see(viewer, 'This needs the role Admin or Owner. Yours is Viewer.')
  const controls = [viewer.getByLabel('Daily cap'), button(viewer, 'Save'), button(viewer, 'Freeze')]
  expect(await Promise.all(controls.map((control) => control.isDisabled()))).toEqual([true, true, true])
  await button(viewer, 'Freeze').press('Enter')
  await see(viewer.getByRole('tooltip'), 'This needs the role')
  expect(await viewer.getByRole('dialog').count()).toBe(0)
  await follow(viewer, 'Audit')
  await see(viewer, 'This needs the role Auditor, Admin, or Owner.')
  expect(errors).toEqual([])
  await viewer.context().close()
})

test('a chosen language and theme stay, and the server’s errors follow the language', async () => {
  await page.goto('/app/settings/account')
  await page.getByRole('radio', { name: 'Dark' }).click()
  await page.getByRole('radio', { name: 'Español' }).click()
  await see(page, 'Idioma')
  await page.getByRole('button', { name: OWNER.email }).click()
  await page.getByRole('menuitem', { name: 'Cerrar sesión' }).click()
  await page.waitForURL(/sign-in/)

  await enterCredentials(page, { ...OWNER, password: 'a wrong passphrase' })
  await see(page, 'El correo o la contraseña no son correctos.')
  expect(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe('dark')
})
