import { randomUUID } from 'node:crypto'

export function generateKey(): string {
  return `auto_${randomUUID()}`
}

/** A key of this form counts as generated also when it is passed back, so that no retry skips the in-doubt check. */
export function isGeneratedKey(key: string): boolean {
  return /^auto_[0-9a-f-]{36}$/.test(key)
}
