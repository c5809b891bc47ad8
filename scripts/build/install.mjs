import { existsSync, readFileSync } from 'node:fs'
import { run } from './run.mjs'

/** Installs the lockfile's packages, unless they are there. */
export function installDependencies() {
  const installed = packagesIn('node_modules/.package-lock.json')
  const isAnyMissing = Object.entries(packagesIn('package-lock.json')).some(
    ([path, { version, optional }]) => path && !optional && installed[path]?.version !== version,
  )
  if (!isAnyMissing) return
  console.error('Installing dependencies, which takes a minute or two')
  // No dependency needs its install script, and ours would start this build over again.
  const options = ['--include=dev', '--ignore-scripts', '--no-save', '--prefer-offline']
  const quiet = ['--no-audit', '--no-fund', '--loglevel=error']
  // An npm that runs this script hands down its own options, such as those of `npm install --global`.
  run(['npm', 'install', ...options, ...quiet, '--global=false', '--dry-run=false'])
}

/** @type {(lockfile: string) => Record<string, { version?: string, optional?: boolean }>} */
function packagesIn(lockfile) {
  return existsSync(lockfile) ? JSON.parse(readFileSync(lockfile, 'utf8')).packages : {}
}
