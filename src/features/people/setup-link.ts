import { createHmac } from 'node:crypto'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { deriveKey } from '@/platform/secrets'

/** The token is derived from the secret, so that every replica and every restart prints the same link. */
export function setupTokenOf(secret: string): string {
  return createHmac('sha256', deriveKey(secret, 'sign-in')).update('set-up link').digest('hex')
}

export async function needsSetup(db: Queries): Promise<boolean> {
  return (await db.user.findFirst({ select: { id: true } })) === null
}

/** The link that creates the first owner, for as long as there is no user. */
export async function issueSetupLink({ db, settings }: Services): Promise<string | undefined> {
  return (await needsSetup(db)) ? `${settings.publicUrl}/setup?token=${setupTokenOf(settings.secret)}` : undefined
}
