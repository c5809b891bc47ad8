import { readSettings } from '@/platform/settings'
import { runIndexer } from '../../../indexer/run-indexer'
import { chooseDataFolder, openDataFolder } from '../data-folder'
import { openServices } from '../open-services'
import { stopSignal } from '../stop-signal'

export async function indexer(options: { data?: string }): Promise<void> {
  const stopping = stopSignal()
  const { environment, close } = await openDataFolder(chooseDataFolder(options.data, process.env), process.env)
  try {
    const services = await openServices(readSettings(environment))
    await runIndexer(services, stopping).finally(() => services.close())
  } finally {
    await close()
  }
}
