import { setTimeout as sleep } from 'node:timers/promises'
import { fault } from '@/core/errors'
import { SECOND_MS } from '@/core/time'
import { finishRestores } from '@/features/organization/restore'
import type { Services } from '@/ledger/services'
import { createLog } from '@/platform/log'
import { migrate } from '@/platform/migrate'
import { secretCheckOf } from '@/platform/secrets'
import type { Settings } from '@/platform/settings'
import { createServices } from '@/rails/services'

/** Opens the services, after migrating the database, checking the secret and finishing any pending restore. */
export async function openServices(settings: Settings, onSecretChanged = endProcess): Promise<Services> {
  await migrate(settings.databaseUrl, (message) => createLog(settings.logLevel).info(message))
  const services = createServices(settings)
  try {
    await checkSecret(services)
    watchSecret(services, onSecretChanged)
    await finishRestores(services)
    return services
  } catch (error) {
    await services.close()
    throw error
  }
}

export function wrongSecret(): Error {
  const message =
    'The secret does not fit this database. Set BUDGETBRAKE_SECRET to the one that it was last used with, ' +
    'which may be in the file "secret" of that server\'s data folder.'
  return fault('conflict', 'wrong_secret', message)
}

// With another secret, a retried payment would get another nonce, and could be paid twice.
async function checkSecret(services: Services): Promise<void> {
  const { db, settings } = services
  const secretCheck = secretCheckOf(settings.secret)
  await db.installation.createMany({ data: { id: 1, secretCheck }, skipDuplicates: true })
  const installation = await db.installation.findFirst({ where: { secretCheck } })
  if (!installation) throw wrongSecret()
}

/** Checks the secret on each new connection: it may have been changed while this process was disconnected. */
function watchSecret({ pool, db, settings, log }: Services, onChanged: () => void): void {
  let isChecking = false
  async function check(): Promise<void> {
    isChecking = true
    const where = { secretCheck: { not: secretCheckOf(settings.secret) } }
    const read = (): Promise<number | undefined> => db.installation.count({ where }).catch(() => undefined)
    let changed = await read()
    // Retry, because a change of secret in progress can hold its lock for longer than a query may wait.
    while (changed === undefined && !pool.ending) changed = await sleep(SECOND_MS, undefined, { ref: false }).then(read)
    isChecking = false
    if (!changed) return
    log.error(wrongSecret().message)
    onChanged()
  }
  pool.on('connect', () => void (isChecking || check()))
}

// Exit at once: a request that was allowed to finish could store a value under the old secret.
function endProcess(): void {
  process.exit(1)
}
