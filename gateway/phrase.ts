import { chmodSync, statSync } from 'node:fs'
import { validateMnemonic } from '@scure/bip39'
import { english, generateMnemonic } from 'viem/accounts'
import { fault } from '@/core/errors'
import { phraseFileOf } from '@/core/folders'
import { createPrivateFile, readSecret } from '@/platform/private-file'
import type { GatewaySettings } from './settings'

export type PhraseSettings = Pick<GatewaySettings, 'folder'> & { givenPhrase?: string }

const WORD_COUNTS = [12, 15, 18, 21, 24]
/** The first four letters tell a word of BIP-39's list, and metal backups keep no more. */
const STEM_LETTERS = 4

/** Where the phrase is, or should be, for a message. */
export function phraseSourceOf({ folder, givenPhrase }: PhraseSettings): string {
  return givenPhrase === undefined ? phraseFileOf(folder) : 'BUDGETBRAKE_GATEWAY_PHRASE'
}

/** The setting's phrase, or else the file's. Undefined if there is neither. */
export function readPhrase(settings: PhraseSettings): string | undefined {
  const saved = settings.givenPhrase ?? readPhraseFile(phraseFileOf(settings.folder))
  return saved === undefined ? undefined : parsePhrase(saved, phraseSourceOf(settings))
}

/** Never replaces a phrase, not even one that another gateway makes in the same folder at the same moment. */
export function readOrMakePhrase(settings: PhraseSettings): string {
  const phrase = readPhrase(settings)
  if (phrase) return phrase
  const file = phraseFileOf(settings.folder)
  createPrivateFile(file, generateMnemonic(english))
  return parsePhrase(readSecret(file) ?? '', file)
}

function readPhraseFile(file: string): string | undefined {
  const text = readSecret(file)
  try {
    // A copy that was put back has its editor's mode.
    if (text !== undefined && statSync(file).mode & 0o077) chmodSync(file, 0o600)
  } catch {
    // A mounted secret is read-only, and whoever mounts it chooses its mode.
  }
  return text
}

/**
 * Reads a BIP-39 phrase as people keep it: in any case, on several lines, quoted, with commas, numbered, or as the
 * whole output of `gateway phrase`. No error quotes a word of it.
 */
export function parsePhrase(saved: string, source: string): string {
  const invalid = (cause: string): Error =>
    fault('invalid', 'invalid_phrase', `${source} does not hold a recovery phrase: ${cause}.`)
  const typed = wordsOf(saved)
  if (!WORD_COUNTS.includes(typed.length))
    throw invalid(`it has ${typed.length} words, and a phrase has 12, 15, 18, 21 or 24`)
  const words = typed.map((word, index) => {
    const known = english.find((one) => one === word || one.slice(0, STEM_LETTERS) === word)
    if (!known) throw invalid(`word ${index + 1} is not in BIP-39's English list`)
    return known
  })
  if (validateMnemonic(words.join(' '), english)) return words.join(' ')
  throw invalid('its checksum is wrong, so a word is mistyped or out of order')
}

function wordsOf(saved: string): string[] {
  const text = saved
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\p{Cf}|^[ \t]*#(?!\d).*$/gmu, '')
  const found = [...text.matchAll(/(?:(\d+)[^\p{L}\d]*)?(\p{L}+)/gu)]
  const words = found.map(([, place, word = '']) => ({ place: Number(place), word }))
  // A numbered list may have been copied across its columns.
  if (words.every(({ place }) => place > 0)) words.sort((one, other) => one.place - other.place)
  return words.map(({ word }) => word)
}
