import { spawnSync } from 'node:child_process'

const NO_TELEMETRY = { NEXT_TELEMETRY_DISABLED: '1', CHECKPOINT_DISABLE: '1' }

/**
 * Says whether a command succeeded. All that it prints goes to standard error, which `npm pack --json` needs.
 * @type {(command: string[], environment?: Record<string, string>) => boolean}
 */
export function succeeds([program = '', ...options], environment = {}) {
  const env = { ...process.env, ...NO_TELEMETRY, ...environment }
  return spawnSync(program, options, { stdio: ['ignore', 2, 2], env }).status === 0
}

/** @type {(command: string[], environment?: Record<string, string>) => void} */
export function run(command, environment) {
  if (!succeeds(command, environment)) throw new Error(`This command failed: ${command.join(' ')}`)
}
