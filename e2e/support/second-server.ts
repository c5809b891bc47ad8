import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished } from 'vitest'
import type { SandboxInfo } from '@/sandbox/info'
import { CLI } from './sandbox'

/** Starts `budgetbrake serve` on a sandbox's data until the test ends, and gives its URL. */
export async function startSecondServer({ env }: SandboxInfo) {
  const server = spawn(process.execPath, [CLI, 'serve', '--port', '0'], { env })
  onTestFinished(() => server.kill() && once(server, 'exit'))
  let printed = ''
  server.stdout.on('data', (chunk) => (printed += chunk))
  await expect.poll(() => printed).toContain('is running at')
  return /http:\S+/.exec(printed)[0]
}
