import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { temporaryFolder } from '@/testing/folder'
import { findPrograms, installPrograms } from './programs'

afterEach(() => vi.unstubAllEnvs())

function programsThatClaim(version: string) {
  const folder = join(temporaryFolder(), 'bin')
  mkdirSync(folder)
  for (const name of ['postgres', 'initdb']) {
    writeFileSync(join(folder, name), `#!/bin/sh\necho "${name} (PostgreSQL) ${version}"`, { mode: 0o755 })
  }
  return folder
}

test('a new cluster passes over a Postgres that is too old, and an old cluster takes only its own version', () => {
  const [tooOld, first, second] = ['14.9', '98.1 (Debian 98.1-1)', '99beta1'].map(programsThatClaim)
  vi.stubEnv('PATH', [tooOld, first, second].join(':'))

  expect(findPrograms({})).toBe(first)
  expect(findPrograms({}, 99)).toBe(second)
  expect(findPrograms({}, 97)).toBeUndefined()
})

test('without a package manager, one message says what to install', () => {
  vi.stubEnv('PATH', temporaryFolder())

  expect(() => installPrograms({})).toThrow(/Postgres 15 or later is needed\. Install it \(.+\), or set DATABASE_URL/)
  expect(() => installPrograms({}, 97)).toThrow(/made by Postgres 97.+postgresql.97/)
})
