import { expect, it } from 'vitest'
import { MAX_BODY_BYTES } from '@/core/limits'
import { describeIssues } from '@/core/schemas'
import { orderSchema } from './order'

const url = 'https://api.example.com/data'
const hashOf = (input: object) => orderSchema.parse({ url, ...input }).requestHash

it('hashes a request alike however its headers are spelled, and apart when anything differs', () => {
  const hash = hashOf({ headers: { A: '1', b: '2' }, body: 'x' })
  expect(hashOf({ headers: { B: 2, a: ' 1', 'Content-Length': '9' }, body: 'x' })).toBe(hash)
  expect(hashOf({ headers: { a: '1', b: '3' }, body: 'x' })).not.toBe(hash)
  expect(hashOf({ headers: { a: '1', b: '2' }, body: 'y' })).not.toBe(hash)
})

it('posts a body as JSON or text, unless its type is given', () => {
  const requestOf = (input: object) => orderSchema.parse({ url, ...input }).request
  expect(requestOf({ body: { q: 1 } })).toMatchObject({
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: Buffer.from('{"q":1}'),
  })
  expect(requestOf({ body: 'hello' }).headers['content-type']).toMatch(/^text\/plain/)
  expect(requestOf({ body: '{}', headers: { 'Content-Type': 'a/b' } }).headers).toEqual({ 'content-type': 'a/b' })
})

it.each([
  ['PAYMENT-SIGNATURE', { headers: { 'PAYMENT-SIGNATURE': 'x' } }],
  ['X-Payment', { headers: { ' X-Payment': 'x' } }],
  ['Host', { headers: { Host: 'other.example' } }],
  ['line break', { headers: { a: 'b\r\nx-payment: c' } }],
  ['given twice', { headers: { a: '1', A: '2' } }],
  ['cannot be sent with GET', { method: 'get', body: 'x' }],
  ['50 MB', { body: 'x'.repeat(MAX_BODY_BYTES + 1) }],
  ['must be https', { url: 'http://api.example.com' }],
  ['8 KB', { url: `${url}?${'x'.repeat(8192)}` }],
  ['maxAmountUsd', { maxAmountUsd: '1,000' }],
  ['maxAmount', { maxAmount: '0.01' }],
])('refuses a bad request with a message that has "%s"', (text, input) => {
  expect(describeIssues(orderSchema.safeParse({ url, ...input }).error!)).toContain(text)
})
