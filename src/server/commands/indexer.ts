import { createLog } from '@/platform/log'
import { readLogLevel, readSettings } from '@/platform/settings'
import { runIndexer } from '../../../indexer/run-indexer'
import { capturingConsole } from '../capture-console'
import { chooseDataFolder, openDataFolder } from '../data-folder'
import { limitHeapGrowth } from '../limit-heap-growth'
import { openServices } from '../open-services'
import { stopSignal } from '../stop-signal'

export async function indexer(options: { data?: string }): Promise<void> {
  limitHeapGrowth()
  const stopping = stopSignal()
  const { environment, close } = await openDataFolder(chooseDataFolder(options.data, process.env), process.env)
  try {
    const log = createLog(readLogLevel(environment))
    await capturingConsole(log, async () => {
      const services = await openServices(readSettings(environment))
      await runIndexer(services, stopping).finally(() => services.close())
    }).catch((err: unknown) => {
      if (!process.send) throw err
      // Under `start`, its standard error is the server's log.
      log.error({ err }, 'The indexer failed')
      process.exitCode = 1
    })
  } finally {
    await close()
  }
}
