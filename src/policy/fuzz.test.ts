import { posix } from 'node:path'
import { unescape } from 'node:querystring'
import fc from 'fast-check'
import { expect } from 'vitest'
import { urlSchema } from '@/core/agent-request'
import { hostOf, permitsHost } from '@/core/hosts'
import { pathOf, permitsPath } from '@/core/paths'
import { hostEntrySchema, pathPrefixSchema } from '@/core/schemas'
import { fuzz, joined, mutatedText } from '@/testing/fuzz'
import { matcherFor } from './rules/matches'
import { conditionsSchema } from './rules/schema'

const oneOf = fc.constantFrom

function restricts(when, url) {
  const facts = { money: 'real', judgeMicros: 1n, payees: [], host: hostOf(url), path: pathOf(url) }
  return matcherFor(facts, new Date(0))(conditionsSchema.parse(when))
}

// Hosts are made as labels and a port, which say what should match, and are only then spelled.
const LABELS = {
  a: ['a', 'A', '%61', 'ａ', 'a\u00ad'],
  aa: ['aa', 'aA'],
  bücher: ['bücher', 'BÜCHER', 'bu\u0308cher', 'xn--bcher-kva'],
}
const label = oneOf(...Object.entries(LABELS).flatMap(([name, all]) => all.map((spelled) => ({ name, spelled }))))
const host = fc
  .record({
    labels: fc.array(label, { maxLength: 2 }),
    dot: oneOf('.', '.', '。', '%2e'),
    end: oneOf('', '.'),
    port: oneOf('', '', ':443', ':8443', ':08443', ':443 ', ':9'),
  })
  .map(({ labels, dot, end, port }) => ({
    names: labels.map(({ name }) => name),
    port: Number(port.slice(1) || 443),
    spelled: [...labels.map(({ spelled }) => spelled), 'Test'].join(dot) + end + port,
  }))
const hosts = fc.record({ entry: host, wildcard: oneOf('', '*.'), pasted: oneOf('', ' https://'), called: host })

fuzz(
  'a host entry covers the same hosts however either is spelled',
  1500,
  hosts,
  ({ entry, wildcard, pasted, called }) => {
    const typed = pasted + wildcard + entry.spelled
    const url = urlSchema.parse(`https://${called.spelled}`)
    const depth = called.names.length - entry.names.length
    const isNamed = (wildcard ? depth > 0 : depth === 0) && called.names.slice(depth).join() === entry.names.join()
    expect(permitsHost(hostEntrySchema.parse(typed), hostOf(url))).toBe(isNamed && entry.port === called.port)
    expect(restricts({ hosts: [typed] }, url)).toBe(isNamed && (entry.port === 443 || entry.port === called.port))
  },
)

const typedHosts = mutatedText(
  joined(
    oneOf('', 'https://', 'http://'),
    oneOf('api.example.com', '*.example.com', '127.0.0.1', '[::1]', 'bücher.example'),
    oneOf('', ':443', ':80', ':8443', '/v1'),
  ),
  [...'.*:/\\@#?%[] \t\n0_-ß。＊', '%2e', '%00', '0x', 'xn--', '::ffff:', 'a'.repeat(250)],
)

// Policies and rules are stored as text, and read again by the same schema.
fuzz(
  'a host entry is refused, or reads back as itself and restricts all that it permits',
  1500,
  typedHosts,
  (typed) => {
    const { data: entry } = hostEntrySchema.safeParse(typed)
    if (entry === undefined) return
    expect(entry).toMatch(/^(?:\*\.)?[\w.:[\]-]{1,259}$/)
    expect(hostEntrySchema.parse(entry)).toBe(entry)
    const url = new URL(`https://${entry.replace('*', 'x')}`)
    expect([permitsHost(entry, hostOf(url)), restricts({ hosts: [entry] }, url)]).toEqual([true, true])
  },
)

const PATH_PIECES = [
  ...['/', '//', '\\', '.', '..', '/../', '/./', ';', ';a=b', '%', '?', '#', ' ', '\t', 'é', 'x', 'A', '/admin', '/v1'],
  ...['%2e', '%2E%2e', '%2f', '%5c', '%3b', '%25', '%00', '%c3', '%61', '%32', '..%2f', '/..;/', '/..%3b/'],
  ...['%252e', '%252f', '/%252e%252e/', '/%25252e%25252e/', '/%%32%65%%32%65/', '%%32%66', '/x/..%255c'],
]
const paths = mutatedText(oneOf('/v1/admin', '/v1/admin/users', '/v1/data/x', '/V1/%61dmin/', '/v10/a'), PATH_PIECES)
const urls = paths.map((path) => urlSchema.safeParse(`https://a.test/${path.slice(1)}`).data).filter(Boolean)

/** Where servers would route a path. They differ in how often they decode, and in what they make of `\` and `;`. */
function routesOf({ pathname }) {
  const decoded = [pathname]
  for (let times = 0; times < 3; times++) decoded.push(unescape(decoded.at(-1)))
  return decoded
    .map((path) => path.replaceAll('\\', '/'))
    .flatMap((path) => [path, path.replace(/;[^/]*/g, '')])
    .map((path) => posix.normalize(path))
}

fuzz('a prefix that restricts holds wherever a server would route the path inside it', 2000, urls, (url) => {
  const isInside = routesOf(url).some((route) => route.toLowerCase().startsWith('/v1/admin'))
  const isRestricted = restricts({ pathPrefixes: ['/v1/admin'] }, url)
  if (isInside) expect(isRestricted).toBe(true)
  if (!routesOf(url).some((route) => /admin/i.test(route)) && !/%2|;/i.test(url.pathname))
    expect(isRestricted).toBe(false)
})

fuzz('a prefix that permits holds only where no server would route the path outside it', 2000, urls, (url) => {
  const staysInside = routesOf(url).every((route) => `${route}/`.startsWith('/v1/'))
  const isPermitted = permitsPath('/v1', pathOf(url))
  if (isPermitted) expect(staysInside).toBe(true)
  if (/^\/v1(?:\/[\w-]*)*$/.test(url.pathname)) expect(isPermitted).toBe(true)
})

fuzz('a prefix is refused, or reads back as itself and restricts its own path', 1000, paths, (typed) => {
  const { data: prefix } = pathPrefixSchema.safeParse(typed)
  if (prefix === undefined) return
  expect(prefix).toMatch(/^\/[!-~]{0,255}$/)
  expect(pathPrefixSchema.parse(prefix)).toBe(prefix)
  expect(restricts({ pathPrefixes: [typed] }, new URL(`https://a.test${prefix}`))).toBe(true)
})
