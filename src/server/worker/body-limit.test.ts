import { once } from 'node:events'
import { request } from 'node:http'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, expect, test } from 'vitest'
import { listen } from '@/platform/listener'
import { bodyFits } from './routes'

const LIMIT = 256 * 1024
const listener = await listen(0, '127.0.0.1')
afterAll(() => listener.close())

listener.serve(async (incoming, response) => {
  if (!(await bodyFits(incoming, LIMIT))) return response.end('too large')
  await sleep(10)
  response.end(await text(incoming))
})

async function post(pieces: string[], { finish = true, headers = {} } = {}) {
  const outgoing = request(listener.url, { method: 'POST', headers, agent: false }).on('error', () => undefined)
  const answered = once(outgoing, 'response')
  outgoing.flushHeaders()
  for (const piece of pieces) await sleep(2, outgoing.write(piece))
  if (finish) outgoing.end()
  const answer = await text((await answered)[0])
  outgoing.destroy()
  return answer
}

test.each([
  ['no', []],
  ['one', ['{}']],
  ['many', ['a', 'b'.repeat(100_000), 'c'.repeat(LIMIT - 100_002), 'd']],
])('a body of unknown length in %s pieces reaches its reader whole', async (_name, pieces) => {
  expect(await post(pieces)).toBe(pieces.join(''))
})

test('a body of unknown length is refused once it passes the limit, before it ends', async () => {
  expect(await post(['a'.repeat(LIMIT), 'b'], { finish: false })).toBe('too large')
})

test('a declared length over the limit is refused before any of the body comes', async () => {
  expect(await post([], { finish: false, headers: { 'content-length': LIMIT + 1 } })).toBe('too large')
})
