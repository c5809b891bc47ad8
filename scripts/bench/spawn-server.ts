import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import type { Environment } from '@/core/environment'

export interface Program {
  pid: number
  output: Readable
  stop: () => Promise<void>
}

export interface SpawnedServer extends Program {
  url: string
}

export function startProgram(args: string[], environment: Environment = {}): Program {
  const env = { PATH: process.env.PATH, ...environment, NODE_ENV: 'production' as const }
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] })
  const exited = once(child, 'exit')
  const stop = async (): Promise<void> => {
    child.kill()
    await exited
  }
  return { pid: child.pid ?? 0, output: child.stdout, stop }
}

/** Waits until a program prints its URL. */
export async function untilServing(program: Program): Promise<SpawnedServer> {
  for await (const line of createInterface(program.output)) {
    const url = /http:\/\/127\.0\.0\.1:\d+/.exec(line)?.[0]
    if (url) return { ...program, url }
  }
  throw new Error('A server ended before it was ready')
}
