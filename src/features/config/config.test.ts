import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { parse } from 'yaml'
import { MAX_CONFIG_BYTES } from '@/core/limits'
import { parseConfig, readConfigText } from './parse-config'

const ADDRESS = '0x209693Bc6afc0C5328bA36FaF03C514EF312287C'
const CLEAN = `
rules: []
payees:
  - { host: api.example.com, network: "eip155:84532", address: "${ADDRESS}" }
blockedPayees: ["${ADDRESS}"]
agents:
  - name: scout
    policy:
      allowHosts: [api.example.com]
      allowNetworks: [eip155:84532]
      maxUsdPerTx: "1"
      dailyCapUsd: 5
      stepUpUsd: 0.50
`

const folder = await mkdtemp(join(tmpdir(), 'budgetbrake-config-'))
afterAll(() => rm(folder, { recursive: true }))

const read = (text, variables?) => parseConfig(text, 'config.yaml', variables)
const withCap = (cap) => CLEAN.replace('dailyCapUsd: 5', () => `dailyCapUsd: ${cap}`)

async function readFile(content) {
  const path = join(folder, 'config.yaml')
  await writeFile(path, content)
  return read(await readConfigText(path))
}

test('reads payees, blocked payees and agents', () => {
  const address = ADDRESS.toLowerCase()
  const policy = { maxPerPaymentMicros: 1_000_000n, dailyCapMicros: 5_000_000n, stepUpMicros: 500_000n }
  expect(read(CLEAN)).toMatchObject({
    payees: [{ host: 'api.example.com', network: 'eip155:84532', address }],
    blockedPayees: [address],
    agents: [{ name: 'scout', policy: { ...policy, allowHosts: ['api.example.com'] } }],
  })
})

test.each([
  ['a BOM and CRLF', `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`],
  ['CR alone', CLEAN.replaceAll('\n', '\r')],
  ['JSON', JSON.stringify(parse(CLEAN))],
  ['JSON with tabs and a BOM', `\uFEFF${JSON.stringify(parse(CLEAN), null, '\t')}`],
  ['unquoted addresses', CLEAN.replaceAll(`"${ADDRESS}"`, ADDRESS)],
  ['a payee listed twice', CLEAN.replace(/ {2}- \{.*\n/, '$&$&')],
  ['keys with nothing after them', `${CLEAN}teams:\ncatalog:\n`],
  ['a file of just the limit', `${CLEAN}#`.padEnd(MAX_CONFIG_BYTES, '-')],
])('%s: reads as the clean file does', async (_, text) => {
  expect(await readFile(text)).toEqual(read(CLEAN))
})

test.each([
  ['999999999.999999', 999_999_999_999_999n],
  ['0.000001', 1n],
  ['5e-05', 50n],
  ['2.5E-1', 250_000n],
  ['1.25e+1', 12_500_000n],
  ['1e3', 1_000_000_000n],
  ['010', 10_000_000n],
  ['$5', 5_000_000n],
  ['0,25', 250_000n],
])('reads the amount %s exactly', (cap, micros) => {
  expect(read(withCap(cap)).agents[0].policy.dailyCapMicros).toBe(micros)
})

test.each([
  ['5.00000000000000000001', 'finer than a micro-USD'],
  ['1e-7', 'finer than a micro-USD'],
  ['1,000', 'decimal comma or a thousands separator'],
  ['0x10', 'not an amount'],
  ['-5', 'not an amount'],
  ['.inf', 'not an amount'],
  ['', 'needs a value'],
])('refuses the amount "%s" with its line and path', (cap, why) => {
  expect(() => read(withCap(cap))).toThrow(new RegExp(`line 12: agents\\[0].policy.dailyCapUsd: .*${why}`))
})

test('keeps a name that looks like a number', () => {
  expect(read(CLEAN.replace('scout', '007')).agents[0].name).toBe('007')
})

test('fills in variables', () => {
  const text = CLEAN.replaceAll('api.example.com', '$seller').replaceAll(ADDRESS, '$sellerPayTo')
  expect(read(text, { seller: 'api.example.com', sellerPayTo: ADDRESS })).toEqual(read(CLEAN))
})

test('agents can share a policy through an anchor', () => {
  const text = `${CLEAN.replace('policy:', 'policy: &base')}  - { name: twin, policy: { <<: *base, dailyCapUsd: 7 } }`
  const [scout, twin] = read(text).agents
  expect(twin.policy).toEqual({ ...scout.policy, dailyCapMicros: 7_000_000n })
})

test.each([
  [CLEAN.replace('stepUpUsd', 'stepUp'), 'line 13: agents[0].policy.stepUp: is not a known key'],
  [`${CLEAN}agnets: []`, 'line 14: agnets: is not a known key'],
  [`${CLEAN}      challenge: !!omap [maxUsd: 1]`, 'line 14: Unresolved tag'],
  [`${CLEAN.replace('daily', '&cap daily')}      *cap : 500`, 'line 14: a key must be a plain name'],
  [`${CLEAN}      dailyCapUsd: 500`, 'line 14: dailyCapUsd is given twice'],
  [`${CLEAN}  - { name: scout, policy: { maxUsdPerTx: 1, dailyCapUsd: 1 } }`, 'agents[1].name: "scout" is used twice'],
  [CLEAN.replace('[api.', '[*.'), 'line 9: *.example.com names no anchor. Put a wildcard host in quotes'],
  [`${CLEAN}catalog: [{ host: example.com, status: listed }]`, 'catalog[0].status: a listed seller needs payTo'],
  [`${CLEAN}catalog: [{ host: example.com, rotatesPayTo: true }]`, 'catalog[0].status: must be listed or suspended'],
  [`${CLEAN}catalog: [{ host: "example.com:8443" }]`, 'catalog[0].host: must not name a port'],
  [`${CLEAN}catalog: [{ host: "*.example.com" }]`, 'catalog[0].host: must not be a wildcard'],
  [`${CLEAN}catalog: [{ host: example.com, endpoints: [PUT /a] }]`, 'catalog[0].endpoints[0]: must look like'],
  [`${CLEAN}    cards: [ic_123, ic_123]`, 'agents[0].cards[1]: "ic_123" is used twice'],
  [`${CLEAN}    cards: [card]`, 'agents[0].cards[0]: must be the id of a Stripe Issuing card'],
  [`a: &a [${'x, '.repeat(40)}]\nb: &b [${'*a, '.repeat(40)}]\nc: [${'*b, '.repeat(40)}]`, 'Excessive alias count'],
  [`${CLEAN}---\n${CLEAN}`, 'multiple documents'],
  ['{"agents": [', 'line 1: '],
  ['['.repeat(MAX_CONFIG_BYTES), 'line 1: is nested deeper than the limit of 32 levels'],
  [`rules:\n${'- '.repeat(20_000)}`, 'line 2: is nested deeper than the limit of 32 levels'],
  [CLEAN.replace('name: ', 'name:\u00A0'), 'line 7: has a no-break space'],
  [CLEAN.replace('    policy', '\tpolicy'), 'line 8: Tabs are not allowed'],
  ['# nothing\n', 'it is empty'],
])('names what is wrong (%#)', (text, message) => {
  expect(() => read(text)).toThrow(message)
})

test('refuses a file that is too large, not UTF-8 or missing', async () => {
  await expect(readFile('#'.repeat(MAX_CONFIG_BYTES + 1))).rejects.toThrow('larger than 5 MB')
  await expect(readFile(Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'))).rejects.toThrow('Save it as UTF-8')
  await expect(readConfigText(join(folder, 'absent.yaml'))).rejects.toThrow('Cannot read the config file')
})

test.each([
  ['```yaml\nrules: []\n```\n', 'line 1: is a Markdown fence'],
  ['// ours\n{ "rules": [] }\n', 'line 1: is a // comment'],
])('names a slip that the parser does not (%#)', (text, message) => {
  expect(() => read(text)).toThrow(message)
})
