import { fault } from '@/core/errors'
import { createServices, type Services } from '@/ledger/services'
import { migrate } from '@/platform/migrate'
import { deriveKey } from '@/platform/secrets'
import type { Settings } from '@/platform/settings'

/** Services on a database that is migrated, and was set up with this secret. */
export async function openServices(settings: Settings): Promise<Services> {
  await migrate(settings.databaseUrl)
  const services = createServices(settings)
  try {
    await checkSecret(services)
    return services
  } catch (error) {
    await services.close()
    throw error
  }
}

// With another secret, a retried payment would get another nonce, and could be paid twice.
async function checkSecret({ db, settings }: Services): Promise<void> {
  const secretCheck = deriveKey(settings.secret, 'database-check').toString('hex')
  await db.installation.createMany({ data: { id: 1, secretCheck }, skipDuplicates: true })
  if (await db.installation.count({ where: { secretCheck } })) return
  const message =
    'The secret does not fit this database. Set BUDGETBRAKE_SECRET to the one that it was first started with, ' +
    'which may be in the file "secret" of that server\'s data folder.'
  throw fault('conflict', 'wrong_secret', message)
}
