import { expect, test } from 'vitest'
import { decrypt, encrypt } from './encryption'

const SECRET = 's'.repeat(32)

test('a text comes back as it was, and is never stored the same way twice', () => {
  const stored = encrypt(SECRET, 'señal 🔑', 'org_1:slack')
  expect(decrypt(SECRET, stored, 'org_1:slack')).toBe('señal 🔑')
  expect(encrypt(SECRET, 'señal 🔑', 'org_1:slack')).not.toBe(stored)
})

test('another secret, another owner, a changed byte and a cut value are all refused', () => {
  const stored = encrypt(SECRET, 'a secret', 'org_1:slack')
  const changed = Buffer.from(stored, 'base64url').map((byte, index) => (index === 13 ? byte ^ 1 : byte))
  expect(() => decrypt('t'.repeat(32), stored, 'org_1:slack')).toThrow()
  expect(() => decrypt(SECRET, stored, 'org_2:slack')).toThrow()
  expect(() => decrypt(SECRET, Buffer.from(changed).toString('base64url'), 'org_1:slack')).toThrow()
  expect(() => decrypt(SECRET, stored.slice(0, 20), 'org_1:slack')).toThrow()
})
