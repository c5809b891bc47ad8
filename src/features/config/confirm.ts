import { fault } from '@/core/errors'
import type { LedgerTx } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import { requireStripeConnection } from '@/rails/stripe/connection'
import { requireAccount } from '@/rails/x402/cdp/accounts'
import { requireCredentials } from '@/rails/x402/cdp/connection'
import { readUsdCard } from '../cards/links'
import { namingStep, type Step } from './plan/step'

/** What Stripe and Coinbase said, before the lock was taken. */
export interface Confirmed {
  last4s: Map<string, string>
  stripeConnectedAt?: Date
  cdpAccounts: Set<string>
}

/** Asks about each new card and CDP account, as the dashboard does. */
export async function confirmOutside(services: Services, organizationId: string, steps: Step[]): Promise<Confirmed> {
  const { settings } = services
  const needsStripe = steps.some(({ newCard }) => newCard)
  const stripe = needsStripe ? await requireStripeConnection(services, organizationId) : undefined
  const confirmed: Confirmed = { last4s: new Map(), stripeConnectedAt: stripe?.connectedAt, cdpAccounts: new Set() }
  for (const step of steps) {
    const { newCard, cdpAccount } = step
    await namingStep(step, async () => {
      if (newCard && stripe) confirmed.last4s.set(newCard, (await readUsdCard(settings, stripe, newCard)).last4)
      if (!cdpAccount) return
      await requireAccount(settings, await requireCredentials(services, organizationId), cdpAccount)
      confirmed.cdpAccounts.add(cdpAccount)
    })
  }
  return confirmed
}

/** The plan made under the lock can differ from the first, and nobody can be asked from there. */
export async function requireConfirmed(
  { db, organizationId }: LedgerTx,
  steps: Step[],
  confirmed: Confirmed,
): Promise<void> {
  const { last4s, cdpAccounts, stripeConnectedAt: connectedAt } = confirmed
  const isUnasked = ({ newCard, cdpAccount }: Step): boolean =>
    (newCard !== undefined && !last4s.has(newCard)) || (cdpAccount !== undefined && !cdpAccounts.has(cdpAccount))
  const isReconnected = connectedAt && !(await db.stripeConnection.count({ where: { organizationId, connectedAt } }))
  if (isReconnected || steps.some(isUnasked))
    throw fault('busy', 'busy', 'A card, a wallet or the Stripe connection has just been changed. Try again.')
}
