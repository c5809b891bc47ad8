import { expect, test } from 'vitest'
import { toReturnPath } from './return-path'

const ORIGIN = 'https://budgetbrake.example.com'

test('a person returns to the page that they were going to, with its filters', () => {
  expect(toReturnPath('/app/payments?status=settled', ORIGIN)).toBe('/app/payments?status=settled')
  expect(toReturnPath('/invite?token=abc', ORIGIN)).toBe('/invite?token=abc')
  expect(toReturnPath('/oauth/authorize?state=abc', ORIGIN)).toBe('/oauth/authorize?state=abc')
})

test.each([
  null,
  'https://other.example.com/app',
  '//other.example.com/app',
  '/\\other.example.com/app',
  '/app/..//other.example.com',
  'javascript:alert(1)',
  '/api/auth/sign-out',
])('%s leads to the overview', (next) => {
  expect(toReturnPath(next, ORIGIN)).toBe('/app')
})
