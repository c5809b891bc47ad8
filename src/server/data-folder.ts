import type { Environment } from '@/core/environment'
import { fault } from '@/core/errors'
import { type PrivatePostgres, startPrivatePostgres } from './postgres/private-postgres'
import { adoptNextSecret, readOrMakeSecret, secretFile } from './secret/secret-file'

export interface OpenDataFolder {
  /** The given environment, with `DATABASE_URL` and `BUDGETBRAKE_SECRET` filled in. */
  environment: Environment
  close: () => Promise<void>
}

/** Uses the data folder's own database and secret, unless the operator has set them in the environment. */
export async function openDataFolder(folder: string, environment: Environment): Promise<OpenDataFolder> {
  const given = environment.BUDGETBRAKE_SECRET?.trim()
  const { url, stop } = await openPostgres(folder, environment)
  try {
    if (!given) await adoptNextSecret(folder, url)
    const secret = given || readOrMakeSecret(secretFile(folder))
    return { environment: { ...environment, DATABASE_URL: url, BUDGETBRAKE_SECRET: secret }, close: stop }
  } catch (error) {
    await stop()
    throw error
  }
}

export async function openPostgres(folder: string, environment: Environment): Promise<PrivatePostgres> {
  const url = environment.DATABASE_URL?.trim()
  if (!url) return startPrivatePostgres(folder)
  if (/^postgres(ql)?:\/\//.test(url)) return { url, stop: () => Promise.resolve() }
  throw fault('invalid', 'invalid_setting', 'DATABASE_URL must look like postgresql://user:password@host:5432/name')
}
