import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright'
import { succeeds } from './run.mjs'

// The headless shell comes first, since it takes little more than half the processor time.
const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome']
const ON_MACOS = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'

/** The browser for the tests: the one that CHROMIUM_PATH names, the machine's own, or Playwright's. */
export function findChromium() {
  const onPath = NAMES.flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)))
  return process.env.CHROMIUM_PATH || [...onPath, ON_MACOS, chromium.executablePath()].find(existsSync)
}

export function installChromium() {
  const fromDebian = [
    ['apt-get', 'update'],
    ['apt-get', 'install', '-y', '--no-install-recommends', 'chromium-headless-shell', 'fonts-liberation'],
  ]
  const fromPlaywright = [['node_modules/.bin/playwright', 'install', '--no-shell', 'chromium']]
  for (const commands of process.getuid?.() === 0 ? [fromDebian, fromPlaywright] : [fromPlaywright]) {
    if (findChromium()) return
    console.error(`Chromium is not installed. Installing it with: ${commands.at(-1)?.join(' ')}`)
    commands.every((command) => succeeds(command, { DEBIAN_FRONTEND: 'noninteractive' }))
  }
  if (!findChromium()) throw new Error('The browser tests need Chromium. Install it, or name it in CHROMIUM_PATH.')
}
