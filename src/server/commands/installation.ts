import { fault } from '@/core/errors'
import type { Services } from '@/ledger/services'
import { readSettings } from '@/platform/settings'
import { chooseDataFolder, openDataFolder } from '../data-folder'
import { openServices } from '../open-services'
import { hasCluster } from '../postgres/cluster'

/** The data folder of an installation that exists. A mistyped one must not pass for empty books. */
export function findDataFolder(option: string | undefined): string {
  const folder = chooseDataFolder(option, process.env)
  if (process.env.DATABASE_URL?.trim() || hasCluster(folder)) return folder
  throw fault('not_found', 'no_database', `${folder} holds no database. Name another with --data or DATABASE_URL.`)
}

/** Runs an operator's command on an installation, whether or not its servers are up. */
export async function withInstallation<Result>(
  options: { data?: string },
  work: (services: Services) => Promise<Result>,
): Promise<Result> {
  const { environment, close } = await openDataFolder(findDataFolder(options.data), process.env)
  try {
    const services = await openServices(readSettings(environment))
    return await work(services).finally(() => services.close())
  } finally {
    await close()
  }
}
