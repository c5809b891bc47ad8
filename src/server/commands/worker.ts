import { randomBytes } from 'node:crypto'
import { reportMetricsTo } from '@/features/metrics/metrics'
import type { Services } from '@/ledger/services'
import { createLog } from '@/platform/log'
import { hashToken } from '@/platform/secrets'
import { readSettings } from '@/platform/settings'
import { finishObserving } from '@/rails/decision-webhook/observe'
import { sendText } from '@/platform/replies'
import { listen } from '@/platform/listener'
import { openServices } from '../open-services'
import { capturingConsole, limitHeapGrowth, readLogLevel, stopSignal, untilAborted } from '@/platform/process'
import { HEARTBEAT_MS, TOKEN_HEADER, type WorkerMessage } from '../worker/fork-worker'
import { startWorker } from '../worker/start-worker'

const GRACE_MS = 10_000

/** Runs the worker: the child process of the server at `url`. Its standard error is the server's log. */
export async function worker(url: string): Promise<void> {
  limitHeapGrowth()
  const stopping = stopSignal()
  const log = createLog(readLogLevel(process.env))
  await capturingConsole(log, async () => {
    const services = await openServices(readSettings(process.env))
    await serve(services, new URL(url), stopping).finally(() => services.close())
  }).catch((err: unknown) => {
    log.error({ err }, 'The worker failed')
    process.exitCode = 1
  })
}

async function serve(services: Services, url: URL, stopping: AbortSignal): Promise<void> {
  // Errors are ignored: sending fails only when the parent is gone, which also ends this process.
  const tell = (message: WorkerMessage): void => void process.send?.(message, undefined, undefined, () => undefined)
  reportMetricsTo(services, (count) => tell({ count }))
  const { handle, drain, stop } = await startWorker(services, url, false)
  process.on('message', drain)

  const token = randomBytes(32).toString('base64url')
  const tokenHash = hashToken(token)
  const listener = await listen(0, '127.0.0.1')
  listener.serve((request, response) => {
    if (hashToken(String(request.headers[TOKEN_HEADER])) === tokenHash) void handle(request, response)
    else sendText(response, 403, "This port is the server's own.")
  })
  tell({ address: { port: Number(listener.url.port), token } })
  setInterval(() => tell({ isAlive: true }), HEARTBEAT_MS).unref()

  await untilAborted(stopping)
  await Promise.all([listener.close(GRACE_MS), stop()])
  await finishObserving(services)
}
