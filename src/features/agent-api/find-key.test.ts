import { expect, onTestFinished, test, vi } from 'vitest'
import { readStripeConnection } from '@/rails/stripe/connection'
import { isGenuine } from '@/rails/card/signature'
import { useTestServer } from '@/testing/books'
import { addAgent, agentClient } from '@/testing/factories'
import { findLiveKey } from './find-key'

const server = useTestServer()

function watchReads() {
  const read = vi.spyOn(server.services.ledger, 'read')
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

test('a known key does not wait behind made-up ones, and those past the limit are turned away', async () => {
  const { key, id } = await addAgent(server)
  await findLiveKey(server.services, `Bearer ${key}`)
  const { read: realRead } = server.services.ledger
  const read = watchReads()
  // Only the first few reach the database, which is enough to fill its connections.
  read.mockImplementation((...query) => (read.mock.calls.length > 200 ? Promise.resolve(null) : realRead(...query)))
  const flood = Array.from({ length: 2010 }, (_, index) =>
    findLiveKey(server.services, `Bearer bb_agent_${index}`).catch(({ code }) => code),
  )
  expect((await findLiveKey(server.services, `Bearer ${key}`)).agentId).toBe(id)
  expect(read.mock.calls.length).toBeLessThan(200)
  const codes = await Promise.all(flood)
  expect([codes[0], codes.at(-1)]).toEqual(['unauthorized', 'agent_busy'])
})

test("payments' reads do not wait behind Stripe events for made-up organizations", async () => {
  const read = watchReads()
  const delivery = { body: Buffer.from('{}'), signature: 't=1,v1=0', arrivedAtMs: 0 }
  const flood = Array.from({ length: 200 }, (_, index) =>
    isGenuine(server.services, { ...delivery, organizationId: `org_${index}` }).catch(() => false),
  )
  await readStripeConnection(server.services, 'org_other')
  expect(read.mock.calls.length).toBeLessThan(100)
  expect(await Promise.all(flood)).not.toContain(true)
})
