import { createSocket } from 'node:dgram'
import { lookup, Resolver } from 'node:dns/promises'
import { once, setMaxListeners } from 'node:events'
import { createServer } from 'node:net'
import { gzipSync } from 'node:zlib'
import { expect, onTestFinished, test, vi } from 'vitest'
import { serve } from '@/client/testing/serve'
import { createDnsResolver } from '@/http/dns'
import { allowedHostsSchema, guardUrl } from './guard'
import { createOutbound, MAX_OPEN_PER_LANE, MAX_WAITING_PER_LANE } from './outbound'

const allowing = (hosts = '', allowPublicHosts = true) => ({
  allowedHosts: allowedHostsSchema.parse(hosts),
  allowPublicHosts,
})
const get = (url: string | URL, signal = AbortSignal.timeout(30_000)) => ({
  url: new URL(url),
  method: 'GET' as const,
  headers: {},
  maxAnswerBytes: 100,
  signal,
})
const NOT_ALLOWED = { code: 'address_not_allowed' }

// The guard alone, which opens no connection.
test.each([
  ...['http://example.com', 'https://localhost', 'https://localhost.', 'https://10.0.0.1', 'https://[fd00::1]'],
  ...['https://2130706433', 'https://0x7f.1', 'https://[::ffff:192.168.0.1]', 'https://0.0.0.0'],
])('%s is refused as it is written', (url) => {
  expect(() => guardUrl(allowing(), new URL(url))).toThrow(/BUDGETBRAKE_ALLOWED_HOSTS/)
})

test("the operator's entries cover the ports that they name, and can be made the only hosts", () => {
  const hosts = 'Risk.Internal:8080, *.corp.example [::1]:*'
  for (const url of ['http://risk.internal:8080/a', 'https://a.corp.example', 'http://[::1]:9'])
    expect(guardUrl(allowing(hosts, false), new URL(url))).toBe('allowed')
  for (const url of ['https://risk.internal', 'https://a.corp.example:8443', 'https://example.com']) {
    expect(guardUrl(allowing(hosts), new URL(url))).toBe('if_public')
    expect(() => guardUrl(allowing(hosts, false), new URL(url))).toThrow(/not among the hosts/)
  }
  expect(() => allowing('ftp://x')).toThrow(/is not a host/)
})

test('a name is judged by what it resolves to when the connection is made', async () => {
  const { port } = await serve((_, response) => response.end())
  const resolve = vi.fn(async () => [{ address: '127.0.0.1', family: 4 }])
  const send = createOutbound(allowing(), resolve)
  for (const host of ['hooks.test', 'hooks.test', '127.0.0.1'])
    await expect(send('a', get(`https://${host}:${port}`))).rejects.toMatchObject(NOT_ALLOWED)
  expect(resolve).toHaveBeenCalledTimes(2)
})

test('names whose server never answers end at the deadline, and hold up no other lookup', async () => {
  const silent = createSocket('udp4').bind(0, '127.0.0.1')
  await once(silent, 'listening')
  const client = new Resolver({ timeout: 60_000 })
  client.setServers([`127.0.0.1:${silent.address().port}`])
  onTestFinished(() => void (client.cancel(), silent.close()))
  const send = createOutbound(allowing(), createDnsResolver(client))
  const deadline = new AbortController()
  setMaxListeners(0, deadline.signal)
  const stuck = Array.from({ length: 10 }, (_, n) => send('a', get(`https://slow-${n}.test`, deadline.signal)))
  await once(silent, 'message')
  expect(await lookup('localhost', 4)).toMatchObject({ address: '127.0.0.1' })
  deadline.abort()
  for (const ended of await Promise.allSettled(stuck)) expect(ended).toMatchObject({ reason: { name: 'AbortError' } })
})

test('a full lane refuses at once, its waiting calls keep their own deadlines, and another lane goes on', async () => {
  let hanging = 0
  const url = await serve((request, response) => (request.url === '/hang' ? hanging++ : response.end('ok')))
  const send = createOutbound(allowing(url.host))
  const hang = (count: number) => {
    const deadlines = Array.from({ length: count }, () => new AbortController())
    const ended = Promise.allSettled(deadlines.map(({ signal }) => send('a', get(`${url}hang`, signal))))
    return () => (deadlines.forEach((deadline) => deadline.abort()), ended)
  }
  const [endOpen, endWaiting] = [hang(MAX_OPEN_PER_LANE), hang(MAX_WAITING_PER_LANE)]
  await expect(send('a', get(url))).rejects.toMatchObject({ code: 'busy' })
  expect(String((await send('b', get(url))).body)).toBe('ok')
  await expect.poll(() => hanging).toBe(MAX_OPEN_PER_LANE)
  await endWaiting()
  await endOpen()
  expect(String((await send('a', get(url))).body)).toBe('ok')
  expect(hanging).toBe(MAX_OPEN_PER_LANE)
})

test('a connection is used again, and replaced if the other side has just closed it', async () => {
  const ports: unknown[] = []
  const url = await serve(({ socket }, response) =>
    ports.push(socket.remotePort) === 3 ? socket.destroy() : response.end('ok'),
  )
  const send = createOutbound(allowing(url.host))
  for (let n = 0; n < 3; n++) expect(String((await send('a', get(url))).body)).toBe('ok')
  expect(ports.map((port) => port === ports[0])).toEqual([true, true, true, false])
})

test('a request is not sent again when a new connection closes', async () => {
  let requests = 0
  const url = await serve(({ socket }) => (requests++, socket.destroy()))
  await expect(createOutbound(allowing(url.host))('a', get(url))).rejects.toThrow()
  expect(requests).toBe(1)
})

test('a connection that is still being made is closed at the deadline', async () => {
  const silent = createServer().listen(0, '127.0.0.1')
  onTestFinished(() => void silent.close())
  await once(silent, 'listening')
  const host = `127.0.0.1:${silent.address().port}`
  const deadline = new AbortController()
  const call = createOutbound(allowing(host))('a', get(`https://${host}`, deadline.signal))
  const [socket] = await once(silent, 'connection')
  socket.resume().on('error', () => {})
  deadline.abort()
  await expect(call).rejects.toMatchObject({ name: 'AbortError' })
  await expect.poll(() => socket.closed).toBe(true)
})

test('headers are limited for each request, and a compressed body is not expanded', async () => {
  const zipped = gzipSync('ok')
  const url = await serve((_, response) =>
    response.writeHead(200, { 'content-encoding': 'gzip', 'x-long': 'a'.repeat(20_000) }).end(zipped),
  )
  const send = createOutbound(allowing(url.host))
  expect((await send('a', { ...get(url), maxHeaderBytes: 30_000 })).body).toEqual(zipped)
  await expect(send('a', get(url))).rejects.toMatchObject({ code: 'UND_ERR_HEADERS_OVERFLOW' })
})
