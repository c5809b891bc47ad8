import fc from 'fast-check'
import { expect } from 'vitest'
import { Document, isMap, stringify, visit } from 'yaml'
import { fuzz, mutatedJson, mutatedText, place } from '@/testing/fuzz'
import { parseConfig } from './parse-config'
import { configSchema } from './schema'

const ADDRESS = '0x209693bc6afc0c5328ba36faf03c514ef312287c'
const NETWORK = 'eip155:84532'
const when = { hosts: ['*.example.com'], pathPrefixes: ['/v1'], minUsd: '0.5', hoursUtc: { from: '22:00', to: '6:00' } }
const limit = { action: 'limit', maxUsd: '200', maxPayments: '30', window: 'month' }
const policy = { allowHosts: ['api.example.com'], maxUsdPerTx: '1', dailyCapUsd: '5.25' }
const FILES = [
  {
    approvalLifetimeMinutes: '15',
    payees: [{ host: 'api.example.com', network: NETWORK, address: ADDRESS }],
    blockedPayees: [ADDRESS, '0012'],
    rules: [{ name: 'nights', when, then: { action: 'deny' }, expiresAt: '2030-12-31' }],
  },
  {
    teams: [{ name: 'research', rules: [{ name: 'cap', when: { members: ['ann@example.com'] }, then: limit }] }],
    people: [{ email: 'ann@example.com', role: 'member', dailyCapUsd: '20', teams: ['research'] }],
    agents: [{ name: 'scout', team: 'research', person: 'ann@example.com', cards: ['ic_123'], policy }],
  },
  {
    agents: [
      {
        name: 'scout',
        walletAddress: ADDRESS,
        policy: { ...policy, challenge: { pathPrefixes: ['/v1'], maxUsd: '0.1' }, velocity: { maxPayments: '30' } },
      },
    ],
    catalog: [
      { host: 'a.example', status: 'listed', payTo: { [NETWORK]: [ADDRESS] }, endpoints: ['POST /search'] },
      { host: 'b.example', status: 'listed', rotatesPayTo: true, dailyLimitUsd: '3' },
    ],
  },
]
const files = fc.constantFrom(...FILES)
const LONG = 'k'.repeat(5000)

/** The config, or undefined where it is refused as it should be: in our words, and briefly. */
function read(text) {
  try {
    return parseConfig(text, 'config.yaml')
  } catch (error) {
    if (error.code !== 'invalid_config') throw error
    expect(error.message).toMatch(/^config\.yaml is not a valid config:\n {2}\S/)
    expect(error.message).not.toMatch(/call stack|\[object |Cannot read prop|is not a function/)
    expect(error.message.length).toBeLessThan(4200)
  }
}

const SPELLINGS = [
  (json) => JSON.stringify(json),
  (json) => `\uFEFF${JSON.stringify(json, null, '\t').replaceAll('\n', '\r\n')}`,
  (json) => stringify(json),
  (json) => `%YAML 1.1\n---\n# ours\n${stringify(json, { indent: 4, indentSeq: false, lineWidth: 0 })}...\n`,
  (json) => stringify(json, { collectionStyle: 'flow', defaultStringType: 'QUOTE_SINGLE', lineWidth: 0 }),
]
const mutated = mutatedJson(
  files,
  ['stepUpUsd', 'rules', 'name', 'mode', 'per', 'host', '__proto__', 'constructor', LONG],
  [
    ...['', ' ', '*', '*.', ':8443', ':99999', '.', '-', ',000', '0', 'e3', '/', '//', '%', '@', '[', '\0', '\ud800'],
    ...['NO', '~', '$seller', 'é', 'total', 'observe', '9'.repeat(30), LONG, null, true, [], {}, [[]], policy, limit],
  ],
)
/** The reader takes a number as it is written. */
const asWritten = (json) =>
  JSON.parse(JSON.stringify(json), (_, value) => (typeof value === 'number' ? `${value}` : value))
const spelled = fc.tuple(mutated.map(asWritten), fc.constantFrom(...SPELLINGS))

fuzz('a file means what its values mean, however it is written', 250, spelled, ([json, spell]) => {
  expect(read(spell(json))).toEqual(configSchema.safeParse(json).data)
})

const texts = fc.tuple(files, fc.constantFrom(...SPELLINGS)).map(([json, spell]) => spell(json))
const damaged = mutatedText(texts, [
  ...'\n\r\t :-?,[]{}#&*!|>\'"%@`\\\0\u00a0\u2028',
  ...[
    '&a ',
    '*a ',
    '&a [*a]',
    '<<: ',
    '<<: *a\n',
    '\n---\n',
    '\n  ',
    '? ',
    '!!set ',
    '!!binary ',
    '!!float ',
    '\\U0fffffff',
  ],
  ...[LONG, `!${LONG} `, `*${LONG} `, '- '.repeat(2000), `${'['.repeat(2000)}${']'.repeat(2000)}`],
])

fuzz('a damaged file is read or refused, and never breaks the reader', 250, damaged, (text) => void read(text))

/** Other ways that YAML has to write a mapping. Programs write an ordered dictionary as `!!omap`. */
const REWRITES = [
  (map) => `!!map ${map}`,
  (map) => `{ <<: ${map} }`,
  (map) => `{ <<: [${map}, {}] }`,
  (map) => `!!omap [${map.slice(1, -1)}]`,
  (map) => `!!pairs [${map.slice(1, -1)}]`,
  (map) => map.replace(/^\{("[^"]*"):(.*)\}$/, '{ &key $1: $2, *key : null }'),
]

function rewritten(json, where, rewrite) {
  const maps = []
  visit(new Document(json), (_, node) => void (isMap(node) && maps.push(String(node))))
  const map = maps[where % maps.length]
  return JSON.stringify(json).replace(map, () => rewrite(map))
}

fuzz(
  'no way to write a mapping loses what it says',
  100,
  fc.tuple(files, place, fc.constantFrom(...REWRITES)),
  ([json, where, rewrite]) => {
    const config = read(rewritten(json, where, rewrite))
    if (config) expect(config).toEqual(configSchema.parse(json))
  },
)

const amounts = fc.tuple(
  fc.bigInt(0n, 10n ** 15n),
  fc.constantFrom(
    (whole, fraction) => `${whole}.${fraction}`,
    (whole, fraction) => `0${whole}.${fraction}000`,
    (whole, fraction) => `"$${whole.toLocaleString('en')}.${fraction}"`,
    (whole, fraction) => `'${whole.toLocaleString('de')},${fraction} USD'`,
    (whole, fraction) => `${whole}${fraction}e-6`,
    (whole, fraction) => `0.${whole}${fraction}E+${`${whole}`.length}`,
  ),
)

fuzz('an amount is read to the micro-USD in each of its spellings', 200, amounts, ([micros, spell]) => {
  const cap = spell(micros / 1_000_000n, `${micros % 1_000_000n}`.padStart(6, '0'))
  expect(read(`people:\n- email: ann@example.com\n  dailyCapUsd: ${cap}`).people[0].dailyCapMicros).toBe(micros)
})
