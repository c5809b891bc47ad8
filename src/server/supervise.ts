import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Environment } from '@/core/environment'
import type { Log } from '@/platform/log'
import { packageRoot } from '@/platform/package-root'

const FIRST_DELAY_MS = 500
const LONGEST_DELAY_MS = 30_000

interface Supervision {
  /** Arguments for our own command line. The first one names the process in the log. */
  command: [string, ...string[]]
  /** Further arguments, which are asked for at each start. */
  moreArguments?: () => string[]
  environment: Environment
  log: Log
  /** How long it has to stop before it is killed. */
  graceMs: number
  onStart?: (child: ChildProcess) => void
}

/** Keeps a command running in a child process, which ends by itself if this one is killed. */
export function supervise(supervision: Supervision): { stop: () => Promise<void> } {
  const { command, moreArguments, environment, log, graceMs, onStart } = supervision
  const [name] = command
  const stopping = new AbortController()
  let child: ChildProcess | undefined

  const keepRunning = async (): Promise<void> => {
    let delayMs = FIRST_DELAY_MS
    while (!stopping.signal.aborted) {
      const startedAt = Date.now()
      child = forkCommand([...command, ...(moreArguments?.() ?? [])], environment)
      onStart?.(child)
      log.info({ [`${name}Pid`]: child.pid }, `The ${name} started`)
      await once(child, 'exit').catch((err: unknown) => log.error({ err }, `The ${name} could not start`))
      if (stopping.signal.aborted) return
      if (Date.now() - startedAt > LONGEST_DELAY_MS) delayMs = FIRST_DELAY_MS
      log.error({ exitCode: child.exitCode, signal: child.signalCode, delayMs }, `The ${name} ended, and will restart`)
      await sleep(delayMs, undefined, { signal: stopping.signal }).catch(() => undefined)
      delayMs = Math.min(2 * delayMs, LONGEST_DELAY_MS)
    }
  }
  const running = keepRunning()
  // A child that is stuck would not notice that this process has gone.
  const kill = (): void => void child?.kill('SIGKILL')
  process.once('exit', kill)

  const stop = async (): Promise<void> => {
    stopping.abort()
    child?.kill('SIGTERM')
    const force = setTimeout(kill, graceMs)
    await running
    clearTimeout(force)
    process.off('exit', kill)
  }
  return { stop }
}

/** Keeps an indexer running. It is safe to kill, since it moves a cursor in the transaction that books the blocks. */
export function superviseIndexer(environment: Environment, log: Log): { stop: () => Promise<void> } {
  return supervise({ command: ['indexer'], environment, log, graceMs: 5000 })
}

function forkCommand(command: string[], environment: Environment): ChildProcess {
  return fork(join(packageRoot(), 'dist', 'cli.js'), command, {
    env: { ...environment, NODE_ENV: 'production' },
    execArgv: [],
    stdio: ['ignore', 2, 2, 'ipc'],
    // Leave the terminal's process group, where Ctrl-C would end the child as if it had crashed.
    detached: true,
  })
}
