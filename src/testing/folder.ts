import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'

/** An empty folder that only this user can enter, removed when the test ends. */
export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'budgetbrake-test-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}
