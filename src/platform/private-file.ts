import {
  closeSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { dirname } from 'node:path'
import { errorCode } from '@/core/errors'
import { newToken } from './secrets'

// Files that only their owner can read, and that no crash leaves half written.

/** A file's trimmed text, or undefined if there is no such file. */
export function readSecret(file: string): string | undefined {
  try {
    const bytes = readFileSync(file)
    // PowerShell's `>` and Notepad can save UTF-16.
    return bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8').trim()
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error
    return undefined
  }
}

/** Flushes a folder's entries to disk, so that they survive a loss of power. */
export function syncFolder(folder: string): void {
  const opened = openSync(folder, 'r')
  try {
    fsyncSync(opened)
  } finally {
    closeSync(opened)
  }
}

/** Does nothing if the file exists. */
export function createPrivateFile(file: string, line: string): void {
  write(file, line, (draft) => {
    try {
      // A hard link is atomic, and never replaces the file of a process that came first.
      linkSync(draft, file)
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') throw error
    }
  })
}

export function replacePrivateFile(file: string, line: string): void {
  write(file, line, (draft) => renameSync(draft, file))
}

function write(file: string, line: string, putInPlace: (draft: string) => void): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
  const draft = `${file}.${newToken()}`
  try {
    writeFileSync(draft, `${line}\n`, { mode: 0o600, flush: true })
    putInPlace(draft)
  } finally {
    rmSync(draft, { force: true })
  }
  syncFolder(dirname(file))
}
