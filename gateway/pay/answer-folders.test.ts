import { readdirSync, statSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { HOUR_MS } from '@/core/time'
import { temporaryFolder } from '@/testing/folder'
import { AnswerFolders } from './answer-folders'

const MB = 2 ** 20

function setUp(totalMb: number, folder = temporaryFolder()) {
  const store = new AnswerFolders(folder, { totalMb, agentMb: 3 })
  onTestFinished(() => store.close())
  /** A name is the owner and an id, which starts with "f" for a free answer. */
  const keyOf = (name: string) => ({ owner: name[0], id: name, kind: name[1] === 'f' ? 'free' : 'paid' }) as const
  async function save(name: string, megabytes = 1) {
    await store.create(keyOf(name))
    for (let written = 0; written < megabytes; written++) await store.append(keyOf(name), Buffer.alloc(MB))
  }
  const kept = async (...names: string[]) => {
    const sizes = await Promise.all(names.map((name) => store.size(keyOf(name))))
    return names.filter((_, index) => sizes[index])
  }
  const files = () =>
    readdirSync(folder, { recursive: true })
      .map((name) => join(folder, name))
      .filter((path) => statSync(path).isFile())
  return { folder, save, kept, files }
}

it("makes room among an agent's own answers, free ones first, and never for a free one among the paid", async () => {
  const { save, kept, files } = setUp(100)
  for (const name of ['b1', 'a1', 'af1', 'a2', 'a3']) await save(name)
  await expect(save('af2')).rejects.toThrow('no room')
  expect(await kept('b1', 'a1', 'af1', 'a2', 'a3', 'af2')).toEqual(['b1', 'a1', 'a2', 'a3'])
  await expect(save('a4', Infinity)).rejects.toThrow('no room')
  expect([await kept('b1', 'a1', 'a4'), files().length]).toEqual([['b1'], 1])
})

it('takes from the agent that holds most when all together hold too much', async () => {
  const { save, kept } = setUp(4)
  for (const name of ['b1', 'a1', 'a2', 'a3', 'c1', 'a4']) await save(name)
  expect(await kept('b1', 'c1', 'a1', 'a2', 'a3', 'a4')).toEqual(['b1', 'c1', 'a3', 'a4'])
})

it('counts what an earlier process kept, privately, and deletes it after 24 hours', async () => {
  const before = setUp(100)
  for (const [name, hours] of Object.entries({ a1: 25, a2: 23, a3: 1 })) {
    const earlier = before.files()
    await before.save(name)
    const [path, time] = [before.files().find((one) => !earlier.includes(one)), new Date(Date.now() - hours * HOUR_MS)]
    utimesSync(path, time, time)
    expect(statSync(path).mode & 0o777).toBe(0o600)
  }
  const { save, kept, files } = setUp(100, before.folder)
  expect(await kept('a1', 'a2', 'a3')).toEqual(['a2', 'a3'])
  await expect.poll(() => files().length).toBe(2)
  await save('a4', 2)
  expect(await kept('a2', 'a3', 'a4')).toEqual(['a3', 'a4'])
})
