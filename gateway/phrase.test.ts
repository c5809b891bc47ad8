import { chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { temporaryFolder } from '@/testing/folder'
import { parsePhrase, readOrMakePhrase, readPhrase } from './phrase'

// A test vector of BIP-39.
const PHRASE = 'ozone drill grab fiber curtain grace pudding thank cruise elder eight picnic'
const WORDS = PHRASE.split(' ')
const numbered = (index: number) => `${index + 1}. ${WORDS[index]}`

test.each([
  ['in quotes, with a line end', `"${PHRASE}"\r\n`],
  ['in capitals, one on each line', WORDS.join('\n').toUpperCase()],
  ['with commas and unusual spaces', `\ufeff${WORDS.join(',\u00a0\u200b')}`],
  ['as a JSON list', JSON.stringify(WORDS)],
  ['numbered', WORDS.map((_, index) => `#${index + 1} ${WORDS[index]}`).join('\n')],
  ['numbered in two columns', [0, 1, 2, 3, 4, 5].map((row) => `${numbered(row)}\t${numbered(row + 6)}`).join('\n')],
  ['by four letters a word', WORDS.map((word) => word.slice(0, 4)).join(' ')],
  ['among comments', `# Keep this safe\n${PHRASE}\n# m/44'/60'/0'/0/7 "Acme"`],
])('a phrase is read %s', (_, saved) => {
  expect(parsePhrase(saved, 'The file')).toBe(PHRASE)
})

test.each([
  [WORDS.slice(1).join(' '), 'it has 11 words'],
  [PHRASE.replace('fiber', 'fibre'), 'word 4 is not'],
  [PHRASE.replace('grab fiber', 'fiber grab'), 'checksum'],
])('a mistake is named, and no word is quoted', (saved, cause) => {
  expect(() => parsePhrase(saved, 'The file')).toThrow(cause)
  expect(() => parsePhrase(saved, 'The file')).not.toThrow(/drill|fib|grab/)
})

test('a file that was put back is read in UTF-16 too, and made private', () => {
  const folder = temporaryFolder()
  const file = join(folder, 'phrase')
  writeFileSync(file, `\ufeff${PHRASE}\r\n`, 'utf16le')
  chmodSync(file, 0o644)

  expect(readPhrase({ folder })).toBe(PHRASE)
  expect(statSync(file).mode & 0o777).toBe(0o600)
})

test('an emptied file is an error, and is not replaced', () => {
  const folder = temporaryFolder()
  writeFileSync(join(folder, 'phrase'), '')

  expect(() => readOrMakePhrase({ folder })).toThrow('it has 0 words')
  expect(readFileSync(join(folder, 'phrase'), 'utf8')).toBe('')
})
