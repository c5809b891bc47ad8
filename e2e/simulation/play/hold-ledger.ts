import { setTimeout as sleep } from 'node:timers/promises'
import pg from 'pg'
import type { World } from '../world/world'

const QUIET_MS = 500
/** Shorter than a server's wait for the lock. */
const LONGEST_MS = 3500

/** Takes the organization's lock until the round goes quiet, so that what queues behind it is judged in one batch. */
export async function holdLedger({ scene, services, organization }: World): Promise<{ released: Promise<void> }> {
  const { journal } = scene
  // Another fault may cut the connection, which only ends the hold early.
  const client = new pg.Client(services.settings.databaseUrl).on('error', () => undefined)
  try {
    await client.connect()
    await client.query('BEGIN')
    await client.query('SELECT FROM ledgers WHERE organization_id = $1 FOR UPDATE', [organization.id])
    journal.fault("Postgres: the ledger's lock is held")
  } catch (error) {
    journal.note(`could not hold the ledger's lock: ${String(error)}`)
  }

  async function release(): Promise<void> {
    const endsAt = performance.now() + LONGEST_MS
    do await sleep(QUIET_MS)
    while (performance.now() < Math.min(journal.activeAt + QUIET_MS, endsAt))
    await client.end()
    journal.active("the ledger's lock is free")
  }
  return { released: release() }
}
