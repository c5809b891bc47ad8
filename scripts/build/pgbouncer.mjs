import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { succeeds } from './run.mjs'

/** The pooler that some tests put in front of Postgres. Debian keeps it off an ordinary user's PATH. */
export function findPgBouncer() {
  const folders = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
  return folders.map((folder) => join(folder, 'pgbouncer')).find(existsSync)
}

export function installPgBouncer() {
  const fromDebian = [
    ['apt-get', 'update'],
    ['apt-get', 'install', '-y', '--no-install-recommends', 'pgbouncer'],
  ]
  if (!findPgBouncer() && process.getuid?.() === 0) {
    console.error(`PgBouncer is not installed. Installing it with: ${fromDebian.at(-1)?.join(' ')}`)
    fromDebian.every((command) => succeeds(command, { DEBIAN_FRONTEND: 'noninteractive' }))
  }
  // Only a few tests need it, so the others still run.
  if (!findPgBouncer()) console.error('The tests of poolers will fail until you install the package pgbouncer.')
}
