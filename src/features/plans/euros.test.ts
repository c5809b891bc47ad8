import { expect, test } from 'vitest'
import { formatEuros, parseEuros } from './euros'

test.each([
  ['49', '49.00'],
  [' €49.9 ', '49.90'],
  ['49,90\u00a0€', '49.90'],
  ['EUR 19.99', '19.99'],
  ['49 euros', '49.00'],
  ['1.299,00', '1299.00'],
  ['1,299.00', '1299.00'],
  ['1 299', '1299.00'],
  ['0,05', '0.05'],
  ['0', '0.00'],
])('reads %j as %s', (typed, price) => {
  expect(formatEuros(parseEuros(typed))).toBe(price)
})

test.each([
  ['1.299', 'two ways'],
  ['1,299 €', 'two ways'],
  ['49.9999', 'two decimals'],
  ['$49', 'in euros'],
  ['1000000.01', 'above'],
  ['-5', 'not an amount'],
  ['1e3', 'not an amount'],
  ['€', 'not an amount'],
])('refuses %j, and says why', (typed, why) => {
  expect(() => parseEuros(typed)).toThrow(why)
})
