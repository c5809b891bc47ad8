import { expect, test } from 'vitest'
import { toInertText } from './inert-text'

const inert = (text: string) => toInertText(text, 'hidden')

test('invisible and direction characters become a visible mark', () => {
  expect(inert('pay \u202Egnp.exe\u202C now\u200B\u{E0041}!\u3164')).toBe('pay \uFFFDgnp.exe\uFFFD now\uFFFD!\uFFFD')
})

test('ordinary text in any script stays as it is', () => {
  const text = 'Año: 2 <b>días</b> & 天気\nمرحبا data: 5 MB'
  expect(inert(text)).toBe(text)
})

test('an https URL shows its real host, and any other is hidden', () => {
  expect(inert('see https://bank.example.com@other.example.org/a?b=1')).toBe('see https://other.example.org/a?b=1')
  expect(inert('https://ex\u0430mple.com')).toBe('https://xn--exmple-4nf.com/')
  expect(inert('http://example.com or javascript:alert(1)')).toBe('[hidden] or [hidden]')
})
