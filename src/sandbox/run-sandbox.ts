import { fault, messageOf } from '@/core/errors'
import { createLog } from '@/platform/log'
import { capturingConsole, readLogLevel, stopSignal, untilAborted } from '@/platform/process'
import { playDemo } from './demo/play-demo'
import type { Defer } from './listen'
import { type StartOptions, startSandbox } from './start-sandbox'
import { welcome } from './welcome'

export interface SandboxOptions extends StartOptions {
  json?: boolean
}

/** Runs the product beside its stand-ins until the process is told to stop, and then stops all that it started. */
export async function runSandbox(options: SandboxOptions): Promise<void> {
  if (options.demo && options.config) {
    throw fault('invalid', 'invalid_option', 'The demo brings its own agents. Leave out --config or --demo.')
  }
  // Standard output is then for the line of JSON alone, and Next.js writes to the console.
  if (options.json) console.log = console.error
  const stopping = stopSignal()
  const stops: (() => Promise<void>)[] = []
  try {
    await serve(options, stopping, (stop) => void stops.unshift(stop))
  } catch (error) {
    // Ctrl-C also ends the demo's agents, in the middle of whatever they do.
    if (!stopping.aborted) throw error
  } finally {
    for (const stop of stops) await stop().catch(reportFailedStop)
  }
}

async function serve(options: SandboxOptions, stopping: AbortSignal, defer: Defer): Promise<void> {
  const { info, chain, tempo, isNew } = await startSandbox(options, defer, stopping)
  const say = console.log
  stopping.throwIfAborted()
  if (options.demo && isNew) await playDemo({ info, chain, say, stopping, defer })
  if (options.demo && !isNew) say('The demo plays only on the first start in a data folder.')
  process.stdout.write(`${options.json ? JSON.stringify(info) : welcome(info)}\n`)

  await capturingConsole(createLog(readLogLevel(process.env)), () =>
    Promise.race([untilAborted(stopping), chain.exited, tempo.exited]),
  )
  if (!stopping.aborted) throw fault('unavailable', 'anvil_failed', 'A local chain ended unexpectedly.')
}

function reportFailedStop(error: unknown): void {
  console.error(`budgetbrake: A part of the sandbox did not stop properly: ${messageOf(error)}`)
  process.exitCode = 1
}
