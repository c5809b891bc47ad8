import { expect, test } from 'vitest'
import { revokeKey } from '@/features/keys/keys'
import { useTestServer } from '@/testing/books'
import { challenge, SELLER_URL } from '@/testing/challenges'
import { addAgent, OPERATOR } from '@/testing/factories'

const server = useTestServer()

async function post(path: string, key: string, body: string, contentType = 'application/json') {
  const headers = { authorization: `Bearer ${key}`, 'content-type': contentType }
  const response = await fetch(`${server.url}/api/agent/${path}`, { method: 'POST', headers, body })
  return { status: response.status, type: response.headers.get('content-type'), body: await response.json() }
}

const purchase = { idempotencyKey: 'one', url: SELLER_URL, method: 'GET', paymentRequired: challenge() }

test.each([
  ['an allowed host', 'checkHost', JSON.stringify({ url: SELLER_URL }), 200],
  ['a body with a BOM', 'checkHost', `\uFEFF${JSON.stringify({ url: SELLER_URL })}`, 200],
  ['a denial', 'authorize', JSON.stringify({ ...purchase, maxAmountUsd: '0.000001' }), 200],
  ['invalid input', 'authorize', JSON.stringify({ ...purchase, url: 5 }), 400],
  ['broken JSON', 'authorize', '{"url":', 400],
  ['a fault', 'reportReceipt', JSON.stringify({ intentId: 'pay_none', outcome: 'no_answer' }), 404],
])("%s gets the same answer with and without tRPC's adapter", async (_name, path, body, status) => {
  const { key } = await addAgent(server)
  for (const [sentKey, expected] of [
    [key, status],
    ['bb_agent_wrong', 401],
  ] as const) {
    const direct = await post(path, sentKey, body)
    expect(direct.status).toBe(expected)
    expect(direct).toEqual(await post(path, sentKey, body, 'application/json; charset=utf-8'))
  }
})

test('a key that was in use a moment ago checks no host once it is revoked', async () => {
  const { key, keyId, organizationId } = await addAgent(server)
  const check = (dryRun: boolean) => post('checkHost', key, JSON.stringify({ url: SELLER_URL, dryRun }))
  expect((await check(false)).body.result.data.allowed).toBe(true)
  await server.services.ledger.change(organizationId, (tx) => revokeKey(tx, OPERATOR, { id: keyId }))
  expect([(await check(false)).status, (await check(true)).status]).toEqual([401, 401])
})
