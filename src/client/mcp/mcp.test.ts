import { buffer } from 'node:stream/consumers'
import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { orderSchema } from '../order'
import { withMeta } from './call'
import { EventSplitter } from './events'
import { readMcpAnswer, toResponse } from './read-answer'

const orderOf = (body: unknown, headers = {}) => orderSchema.parse({ url: 'https://tools.example.com', body, headers })
const call = (params: object, id: unknown = 1) => ({ jsonrpc: '2.0', id, method: 'tools/call', params })
const raw = (params: string) => `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}`

describe('an MCP call', () => {
  const identify = (params: object, id?: unknown) => orderOf(call(params, id)).identity()

  it('is the same purchase whatever its id, order and _meta', () => {
    const first = identify({ name: 'a', arguments: { x: 1, y: 2 } })
    const _meta = { progressToken: 7, 'claudecode/toolUseId': 'toolu_1' }
    expect(identify({ _meta, arguments: { y: 2, x: 1 }, name: 'a' }, 'b')).toEqual({ ...first, callIds: ['"b"'] })
    expect(identify({ name: 'a', arguments: {} })).toEqual(identify({ name: 'a' }))
    const large = { name: 'a', arguments: { text: 'x'.repeat(9 * 2 ** 20) } }
    expect(identify(large, 1).fingerprint).toBe(identify(large, 2).fingerprint)
  })

  it('is another purchase with another tool or other arguments', () => {
    const calls = [
      { name: 'a' },
      { name: 'b' },
      { name: 'a', arguments: { id: 1 } },
      { name: 'a', arguments: { id: 2 } },
    ]
    expect(new Set(calls.map((params) => identify(params).fingerprint)).size).toBe(4)
  })

  it("does not share a kept answer with another end user's", () => {
    const [one, other] = ['ann', 'bo'].map((user) => identify({ name: 'a', _meta: { user } }))
    expect([one.fingerprint === other.fingerprint, one.headersHash === other.headersHash]).toEqual([true, false])
  })

  it.each([
    '\uFEFF {"method":"tools\\/call","id":1,"params":{"na\\u006de":"dr\\u0061w"}}',
    '{"Method":"tools/call","Paramſ":{"arguments":{"name":"x","n":NaN,"s":"\\\\"},"NAME":" draw "}}',
  ])('names its tool however it is spelt: %s', (body) => expect(orderOf(body).mcpCall()?.tool).toBe('draw'))

  it.each([
    ['is a batch', [{ jsonrpc: '2.0', id: 0, method: 'ping' }, call({ name: 'a' })]],
    ['is set by Budgetbrake', call({ name: 'a', _meta: { 'x402/payment': {} } })],
    ['is set by Budgetbrake', raw('{"name":"a","_meta":{"org.paymentauth\\/credential":{}}}')],
    ['is set by Budgetbrake', { ...call({ name: 'a' }), _meta: { 'org.paymentauth/credential': {} } }],
    ['twice', raw('{"name":"cheap","Name":"dear"}')],
    ['twice', '{"method":"ping","method":"tools/call","params":{"name":"a"}}'],
    ['must name a tool', call({ name: ['a'] })],
  ])('is refused if it %s (%#)', (message, body) => expect(orderOf(body).mcpCall).toThrow(message))

  it('is refused in an encoding that would hide its tool', () => {
    const accept = 'application/json, text/event-stream'
    for (const headers of [{ 'content-encoding': 'gzip' }, { 'content-type': 'application/json; charset=utf-16' }])
      expect(orderOf('x', { accept, ...headers }).mcpCall).toThrow('plain UTF-8')
    const wide = Buffer.from('{"id":1,"method":"tools/call","params":{"name":"a"}}', 'utf16le').toString()
    expect(orderOf(wide, { 'content-type': 'application/json' }).mcpCall).toThrow('plain UTF-8')
    const plain = { accept, 'content-type': 'application/json; charset="UTF-8"' }
    expect(orderOf(call({ name: 'a' }), plain).mcpCall()?.tool).toBe('a')
  })

  it('takes a payment with every other value kept', () => {
    const pay = (body: string) => withMeta(orderOf(body).mcpCall()!, 'pay', 1).toString()
    expect(pay(raw('{"name":"a","n":12345678901234567890}'))).toContain('12345678901234567890')
    expect(JSON.parse(pay('{"id":1,"method":"tools/list"}')).params).toEqual({ _meta: { pay: 1 } })
    const metas = fc.constantFrom(undefined, null, {}, { progressToken: 1 })
    const property = fc.property(fc.jsonValue(), metas, fc.nat(2), (given, _meta, indent) => {
      const body = JSON.stringify(call({ arguments: given, name: 'a', _meta }), null, indent)
      const sent = JSON.parse(body)
      expect(JSON.parse(pay(body))).toEqual({ ...sent, params: { ...sent.params, _meta: { ..._meta, pay: 1 } } })
    })
    fc.assert(property, { seed: 1 })
  })
})

describe('an MCP answer', () => {
  const challenge = { x402Version: 2, accepts: [] }
  const demand = { jsonrpc: '2.0', id: 1, result: { isError: true, structuredContent: challenge } }
  const stream = (...chunks: string[]) =>
    toResponse(
      200,
      { 'content-type': 'text/event-stream' },
      chunks.map((chunk) => Buffer.from(chunk)),
    )
  const event = (message: object) => `data: ${JSON.stringify(message)}\n\n`

  it('is cut into the same events however it arrives', () => {
    const property = fc.property(fc.constantFrom('\n', '\r\n', '\r'), fc.integer({ min: 1, max: 30 }), (end, size) => {
      const text = ['id: 1', 'data: a', '', ': hi', '', 'data: b', 'data: c', '', ''].join(end)
      const splitter = new EventSplitter(100)
      const chunks = text.match(new RegExp(`[^]{1,${size}}`, 'g'))!
      const events = chunks.flatMap((chunk) => splitter.push(Buffer.from(chunk))).map(({ bytes }) => String(bytes))
      expect(events.join('') + String(splitter.rest())).toBe(text)
      expect(events.map((one) => one.trim().split(end).length)).toEqual([2, 1, 2])
    })
    fc.assert(property, { seed: 1 })
  })

  it('does not count as delivered if its stream ends without a result', async () => {
    const answers = [': bye\n\n', event({ error: { code: -32603 } }), event({ result: { content: [] } })]
    const read = await Promise.all(answers.map((text) => readMcpAnswer(stream(text), true)))
    expect(read.map(({ status }) => status)).toEqual([502, 502, 200])
  })

  it('shows its demand after a notification that is too long to hold', async () => {
    const long = event({ method: 'notifications/message', params: { data: 'x'.repeat(600_000), result: 1 } })
    const passed: Buffer[] = []
    const chunks = [long.slice(0, 590_000), long.slice(590_000) + event(demand).trim()]
    const read = await readMcpAnswer(stream(...chunks), false, async (bytes) => void passed.push(bytes))
    expect([read.status, String(Buffer.concat(passed)) === long]).toEqual([402, true])
  })

  it.each([
    { result: { structuredContent: challenge, content: [{ type: 'text', text: JSON.stringify(challenge) }] } },
    { result: { isError: true, content: [{ type: 'text', text: 'No such city' }] } },
    { error: { code: -32042, message: 'Open this page', data: { elicitations: [] } } },
  ])('passes unchanged if it asks for no payment (%#)', async (message) => {
    const text = `: hello\n\n${event(message)}`
    const read = await readMcpAnswer(stream(text), false)
    expect([read.status, String(await buffer(read.chunks()))]).toEqual([200, text])
  })

  it.each([
    { result: { isError: true, content: [{ type: 'text', text: JSON.stringify(challenge) }] } },
    { error: { code: 402, message: 'Pay', data: challenge } },
    { result: { content: [], _meta: { 'org.paymentauth/payment-required': { challenges: [{}] } } } },
  ])('is a demand in each form that sellers use (%#)', async (message) => {
    expect(await readMcpAnswer(stream(event(message)), false)).toMatchObject({ status: 402, isDemand: true })
  })
})
