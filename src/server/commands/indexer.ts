import { createLog } from '@/platform/log'
import { readSettings } from '@/platform/settings'
import { runIndexer } from '../../../indexer/follower'
import { chooseDataFolder } from '@/core/folders'
import { openDataFolder } from '../data-folder'
import { openServices } from '../open-services'
import { capturingConsole, limitHeapGrowth, readLogLevel, stopSignal } from '@/platform/process'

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
      // As a child of `start`, this process shares the server's log, so write the error as a log line.
      log.error({ err }, 'The indexer failed')
      process.exitCode = 1
    })
  } finally {
    await close()
  }
}
