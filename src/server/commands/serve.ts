import { issueSetupLink } from '@/features/people/setup-link'
import { createLog } from '@/platform/log'
import { chooseDataFolder, openDataFolder } from '../data-folder'
import { capturingConsole, limitHeapGrowth, readLogLevel, stopSignal, untilAborted } from '@/platform/process'
import { type RunningServer, startServer } from '../start-server'
import { superviseIndexer } from '../supervise'

export interface ServeOptions {
  data?: string
  port: number
  host: string
  dev?: boolean
}

export async function serve(options: ServeOptions, { withIndexer }: { withIndexer: boolean }): Promise<void> {
  limitHeapGrowth()
  const stopping = stopSignal()
  const { environment, close } = await openDataFolder(chooseDataFolder(options.data, process.env), process.env)
  try {
    const run = async (): Promise<void> => {
      const server = await startServer({ ...options, environment })
      const indexer = withIndexer ? superviseIndexer(server.environment, server.services.log) : undefined
      try {
        await announce(server)
        await untilAborted(stopping)
      } finally {
        await Promise.all([indexer?.stop(), server.stop()])
      }
    }
    await (options.dev ? run() : capturingConsole(createLog(readLogLevel(environment)), run))
  } finally {
    await close()
  }
}

async function announce({ url, services }: RunningServer): Promise<void> {
  const { publicUrl } = services.settings
  const setupLink = await issueSetupLink(services)
  const lines = [`Budgetbrake is running at ${publicUrl}${publicUrl === url ? '' : ` (listening on ${url})`}`]
  if (setupLink) lines.push(`Create the first owner with this one-time link: ${setupLink}`)
  console.log(lines.join('\n'))
}
