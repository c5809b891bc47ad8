import { expect, onTestFinished, test, vi } from 'vitest'
import { findSigner } from '@/rails/card/signature'
import { useTestServer } from '@/testing/books'
import { addAgent, agentClient } from '@/testing/factories'
import { findLiveKey } from './procedures'

const server = useTestServer()

function watchReads(name = 'read') {
  const read = vi.spyOn(server.services.ledger, name)
  onTestFinished(() => read.mockRestore())
  return read
}

test('a loop with one wrong key costs one lookup', async () => {
  const read = watchReads()
  const stranger = agentClient(server.url, 'bb_agent_wrong')
  for (let count = 0; count < 5; count++)
    await expect(stranger.whoami.query()).rejects.toMatchObject({ data: { error: 'unauthorized' } })
  expect(read).toHaveBeenCalledTimes(1)
})

test('a flood of made-up keys shares one read with a real key, which it cannot keep out', async () => {
  const { key, id } = await addAgent(server)
  const read = watchReads()
  const flood = Array.from({ length: 2010 }, (_, index) =>
    findLiveKey(server.services, `Bearer bb_agent_${index}`).catch(({ code }) => code),
  )
  expect((await findLiveKey(server.services, `Bearer ${key}`)).agentId).toBe(id)
  expect(new Set(await Promise.all(flood))).toEqual(new Set(['unauthorized']))
  expect(read).toHaveBeenCalledTimes(1)
})

test('Stripe events for made-up organizations share one read', async () => {
  const read = watchReads('readUrgently')
  const delivery = { body: Buffer.from('{}'), signature: 't=1,v1=0', arrivedAtMs: 0 }
  const flood = Array.from({ length: 200 }, (_, index) =>
    findSigner(server.services, { ...delivery, organizationId: `org_${index}` }),
  )
  expect(new Set(await Promise.all(flood))).toEqual(new Set([undefined]))
  expect(read).toHaveBeenCalledTimes(1)
})
