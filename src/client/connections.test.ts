import { expect, it } from 'vitest'
import { isPublicAddress } from '@/core/public-address'
import { lookupPublic } from './public-address'
import { Connections } from './connections'
import { serve } from './testing/serve'

const NOT_ALLOWED = { code: 'policy_denied', details: { reasons: ['host_not_allowed'] } }
const get = (connections: Connections, url: string | URL, requirePublicAddress: boolean) =>
  connections.send(
    { url: new URL(url), method: 'GET', headers: {}, requirePublicAddress },
    new AbortController().signal,
  )

it.each([
  ...['127.0.0.1', '10.1.2.3', '172.16.0.1', '192.168.1.1', '169.254.1.1', '100.64.0.1', '0.0.0.0', '224.0.0.1'],
  ...['::1', '::', 'fe80::1', 'fd00::1', '::ffff:10.0.0.1', '::a00:1', '64:ff9b::a00:1', '2002:a00:1::'],
])('%s is not public', (address) => expect(isPublicAddress(address)).toBe(false))

it('gives a socket only the public addresses of a name', async () => {
  const found = [
    { address: '10.0.0.1', family: 4 },
    { address: '93.184.215.14', family: 4 },
    { address: '2606:2800:21f::1', family: 6 },
  ]
  const given = await new Promise((resolve) =>
    lookupPublic(async () => found)('api.example.com', { all: true }, (_, addresses) => resolve(addresses)),
  )
  expect(given).toEqual(found.slice(1))
})

it('does not connect to a name or a literal that must be public and is not, even with a connection open', async () => {
  let requests = 0
  const { port } = await serve((_, response) => response.end(String(++requests)))
  const connections = new Connections(async () => [{ address: '127.0.0.1', family: 4 }])
  ;(await get(connections, `http://localhost:${port}`, false)).discard()

  for (const host of ['localhost', '127.0.0.1', '[::ffff:7f00:1]']) {
    await expect(get(connections, `http://${host}:${port}`, true)).rejects.toMatchObject(NOT_ALLOWED)
  }
  await expect(get(connections, `https://localhost:${port}`, true)).rejects.toMatchObject(NOT_ALLOWED)
  expect(requests).toBe(1)
})

it.each([421, 307, 503])('sends a request once when the answer is %s', async (status) => {
  let requests = 0
  const url = await serve((_, response) =>
    response.writeHead(status, { location: '/', 'retry-after': '0' }).end(String(++requests)),
  )
  expect((await get(new Connections(), url, false)).status).toBe(status)
  expect(requests).toBe(1)
})
