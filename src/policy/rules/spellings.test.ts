import fc from 'fast-check'
import { expect, test } from 'vitest'
import { urlSchema } from '@/core/agent-request'
import { hostOf } from '@/core/hosts'
import { pathOf } from '@/core/paths'
import { matcherFor } from './matches'
import { conditionsSchema } from './schema'

function matches(when: object, typedUrl: string) {
  const url = urlSchema.parse(typedUrl)
  const facts = { money: 'real', judgeMicros: 1n, payees: [], host: hostOf(url), path: pathOf(url) } as const
  return matcherFor(facts, new Date(0))(conditionsSchema.parse(when))
}

const escape = (letter: string) => `%${letter.charCodeAt(0).toString(16)}`
const joined = (parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((chosen) => chosen.join(''))
const spelled = (word: string, ...more: ((letter: string) => string)[]) =>
  joined(
    [...word].map((letter) =>
      fc.constantFrom(letter, letter.toUpperCase(), escape(letter), ...more.map((spell) => spell(letter))),
    ),
  )
const twice = (letter: string) => escape(letter).replace('%', '%25')
const slash = fc.constantFrom(
  '/',
  '//',
  '/./',
  '/x/../',
  '/%2e/',
  '/x/%2E%2e/',
  '\\',
  '/%2f',
  '/x/..%2f',
  '/x%2f..%5c',
  '/;a=b/',
  '/x/..;/',
  '/%252f',
)

test('no spelling of a URL gets round a restriction', () => {
  const url = joined([
    fc.constantFrom('https://', 'HTTPS://', 'https:\\\\'),
    spelled('api.example.com'),
    fc.constantFrom('', '.', '..'),
    fc.constantFrom('', ':443', ':0443', ':8443'),
    slash,
    spelled('v1', twice),
    slash,
    spelled('admin', twice),
    fc.constantFrom('', '/', '/users', 'istrator', '?a=b', '#a', '/..%2f..'),
  ])
  const restrictions = [{ hosts: ['api.example.com'] }, { hosts: ['*.Example.com'] }, { pathPrefixes: ['/v1/admin'] }]
  const holds = fc.property(url, (spelling) => {
    // This ending climbs out of the path on a server that decodes, and is inside it only as it is written.
    fc.pre(!spelling.endsWith('..') || /\/v1\/admin\//.test(spelling))
    for (const when of restrictions) expect(matches(when, spelling)).toBe(true)
  })
  fc.assert(holds, { seed: 1, numRuns: 3000 })
})

test.each([
  [{ pathPrefixes: ['/café'] }, 'https://a.com/CAF%C3%89', true],
  [{ pathPrefixes: ['/Admin/'] }, 'https://a.com/admin//x', true],
  [{ hosts: ['127.0.0.1'] }, 'http://0x7f.1:8080/', true],
  [{ hosts: ['bücher.example'] }, 'https://xn--bcher-kva.example/', true],
  [{ hosts: ['a.com:8443'] }, 'https://a.com.:8443/', true],
  [{ hosts: ['a.com:8443'] }, 'https://a.com/', false],
  [{ hosts: ['*.a.com'] }, 'https://a.com/', false],
  [{ hosts: ['a.com'] }, 'https://aa.com/', false],
  [{ pathPrefixes: ['/admin'] }, 'https://a.com/v1/admin?/admin', false],
])('%j on %s: %s', (when, url, expected) => {
  expect(matches(when, url)).toBe(expected)
})
