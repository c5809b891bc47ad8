import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { errorCode, fault } from '@/core/errors'
import { connect } from '@/platform/connect'
import { createPrivateFile, readSecret, syncFolder } from '@/platform/private-file'
import { MIN_SECRET_CHARACTERS, newToken, secretCheckOf } from '@/platform/secrets'

export const secretFile = (folder: string): string => join(folder, 'secret')
/** A new secret is written to this file before the database uses it, so that no crash can lose it. */
export const nextSecretFile = (folder: string): string => join(folder, 'secret.next')

export function readOrMakeSecret(file: string): string {
  if (!existsSync(file)) createPrivateFile(file, newToken())
  const secret = readFileSync(file, 'utf8').trim()
  if (secret.length >= MIN_SECRET_CHARACTERS) return secret
  const message = `${file} does not hold a secret of at least ${MIN_SECRET_CHARACTERS} characters. Put back your copy of it.`
  throw fault('invalid', 'invalid_setting', message)
}

/** Saves the secret that `next` replaces, since every earlier backup needs it. */
function keepOldSecret(folder: string, next: string): string | undefined {
  const old = readSecret(secretFile(folder))
  if (!old || old === next) return undefined
  const file = `${secretFile(folder)}.until-${new Date().toISOString().replaceAll(':', '-')}`
  writeFileSync(file, `${old}\n`, { mode: 0o600, flush: true })
  syncFolder(folder)
  return file
}

/**
 * Finishes a change of secret: if the database uses `secret.next`, renames it to `secret`. Any command does this on
 * starting, in case the change was interrupted. Returns the name of the file that keeps the old secret.
 */
export async function adoptNextSecret(folder: string, databaseUrl: string): Promise<string | undefined> {
  const next = readSecret(nextSecretFile(folder))
  if (!next) return undefined
  const client = await connect(databaseUrl)
  try {
    const { rowCount: isSetUp } = await client.query(`SELECT WHERE to_regclass('installation') IS NOT NULL`)
    if (!isSetUp) return undefined
    const fits = await client.query('SELECT FROM installation WHERE secret_check = $1', [secretCheckOf(next)])
    if (!fits.rowCount) return undefined
    const kept = keepOldSecret(folder, next)
    renameSync(nextSecretFile(folder), secretFile(folder))
    syncFolder(folder)
    return kept
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error
    return undefined
  } finally {
    await client.end()
  }
}
