import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { listen } from './listener'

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
