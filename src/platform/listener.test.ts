import { once } from 'node:events'
import { request } from 'node:http'
import { connect } from 'node:net'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { BoundedRequest, listen } from './listener'

test('closing lets a request finish, and cuts off one that never would', async () => {
  const listener = await listen(0, '127.0.0.1')
  let arrived = 0
  listener.serve(async (request, response) => {
    arrived += 1
    if (request.url === '/endless') return
    await expect.poll(() => arrived).toBe(2)
    response.end(await sleep(300, 'done'))
  })
  const answers = ['/slow', '/endless'].map((path) =>
    fetch(new URL(path, listener.url)).then(
      (response) => response.text(),
      () => 'cut off',
    ),
  )
  await expect.poll(() => arrived).toBe(2)

  await listener.close()

  expect(await Promise.all(answers)).toEqual(['done', 'cut off'])
})

async function pipelineRequests(count: number, answer: (path: string) => string | Buffer) {
  const listener = await listen(0, '127.0.0.1')
  onTestFinished(() => listener.close(0))
  const started: string[] = []
  listener.serve(({ url }, response) => started.push(url) && response.end(answer(url)))
  const socket = connect(Number(listener.url.port), '127.0.0.1').on('error', () => undefined)
  socket.write(Array.from({ length: count }, (_, index) => `GET /${index} HTTP/1.1\r\nHost: x\r\n\r\n`).join(''))
  return { socket, started }
}

test('a pipelined request starts only once the answer before it has left', async () => {
  const large = Buffer.alloc(64 * 1024 * 1024)
  const { socket, started } = await pipelineRequests(30, (path) => (path === '/0' ? large : path))
  await once(socket, 'readable')
  await sleep(50)
  expect(started).toEqual(['/0'])
  socket.resume()
  await expect.poll(() => started).toEqual(Array.from({ length: 30 }, (_, index) => `/${index}`))
})

test('a connection that pipelines past the limit is closed, and the rest of its packet is not parsed', async () => {
  const ends = vi.spyOn(BoundedRequest.prototype, 'push')
  const { socket, started } = await pipelineRequests(1500, (path) => path)
  await new Promise((resolve) => socket.resume().once('close', resolve))
  expect(started.length).toBeLessThan(40)
  expect(ends.mock.calls.length).toBeLessThan(200)
})

test.each([
  [400, 1, '400'],
  [3000, 80, '240000'],
  [3000, 1, 'closed'],
])('a body of %i chunks of %i bytes: %s', async (count, bytes, outcome) => {
  const listener = await listen(0, '127.0.0.1')
  onTestFinished(() => listener.close(0))
  listener.serve(async (incoming, response) => response.end(String((await text(incoming).catch(() => '')).length)))
  const sending = request(listener.url, { method: 'POST' })
  for (let sent = 0; sent < count; sent++) sending.write('a'.repeat(bytes))
  const answer = once(sending.end(), 'response').then(([response]) => text(response))
  expect(await answer.catch(() => 'closed')).toBe(outcome)
})
