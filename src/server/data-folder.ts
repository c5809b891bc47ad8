import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fault } from '@/core/errors'
import { newToken } from '@/platform/secrets'
import { errorCode } from './error-code'
import { type PrivatePostgres, startPrivatePostgres } from './postgres/private-postgres'
import { userFolder } from './user-folder'

export type Environment = Record<string, string | undefined>

export interface OpenDataFolder {
  /** With `DATABASE_URL` and `BUDGETBRAKE_SECRET`. */
  environment: Environment
  close: () => Promise<void>
}

export function chooseDataFolder(option: string | undefined, environment: Environment): string {
  return resolve(option || environment.BUDGETBRAKE_DATA?.trim() || userFolder('budgetbrake'))
}

/** Takes from the folder what the operator has not set: a database and a secret. */
export async function openDataFolder(folder: string, environment: Environment): Promise<OpenDataFolder> {
  const secret = environment.BUDGETBRAKE_SECRET?.trim() || readOrMakeSecret(folder)
  const { url, stop } = await openPostgres(folder, environment)
  return { environment: { ...environment, DATABASE_URL: url, BUDGETBRAKE_SECRET: secret }, close: stop }
}

export async function openPostgres(folder: string, environment: Environment): Promise<PrivatePostgres> {
  const url = environment.DATABASE_URL?.trim()
  if (!url) return startPrivatePostgres(folder)
  if (/^postgres(ql)?:\/\//.test(url)) return { url, stop: () => Promise.resolve() }
  throw fault('invalid', 'invalid_setting', 'DATABASE_URL must look like postgresql://user:password@host:5432/name')
}

function readOrMakeSecret(folder: string): string {
  const file = join(folder, 'secret')
  if (!existsSync(file)) {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    // A link appears whole or not at all, and never replaces the secret of a server that came first.
    const draft = `${file}.${newToken()}`
    writeFileSync(draft, `${newToken()}\n`, { mode: 0o600, flush: true })
    try {
      linkSync(draft, file)
    } catch (error) {
      if (errorCode(error) !== 'EEXIST') throw error
    } finally {
      rmSync(draft)
    }
  }
  return readFileSync(file, 'utf8').trim()
}
