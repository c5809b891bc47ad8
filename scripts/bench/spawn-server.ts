import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import type { Environment } from '@/core/environment'

export interface SpawnedServer {
  url: string
  pid: number
  stop: () => Promise<void>
}

/** Runs a Node program until it prints its URL. */
export async function spawnServer(args: string[], environment: Environment = {}): Promise<SpawnedServer> {
  const env = { PATH: process.env.PATH, ...environment, NODE_ENV: 'production' as const }
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] })
  const exited = once(child, 'exit')
  const stop = async (): Promise<void> => {
    child.kill()
    await exited
  }
  for await (const line of createInterface(child.stdout)) {
    const url = /http:\/\/127\.0\.0\.1:\d+/.exec(line)?.[0]
    if (url) return { url, pid: child.pid ?? 0, stop }
  }
  throw new Error(`${args.join(' ')} ended before it was ready`)
}
