import { isDeepStrictEqual } from 'node:util'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import type { LedgerTx } from '@/ledger/ledger'
import type { Settings } from '@/platform/settings'
import { moneyOfKey, sealSecrets, type StripeSecrets, unsealConnection } from '@/rails/stripe/connection'
import { unlinkAllCards } from '../cards/unlink-card'
import { leaveOpenPayments } from './open-payments'
import { type ConnectionView, describeConnection, toConnectionView } from './view'

export interface ConnectionChange extends Partial<StripeSecrets> {
  /** Whether the key does not see what the earlier one saw. A key of the other mode never does. */
  isAnotherAccount?: boolean
  leaveOpenPayments?: boolean
}

const NO_EVENTS = { lastRealTimeEventAt: null, lastOrdinaryEventAt: null, lastRefusal: null, lastRefusalAt: null }

/** Connects the organization, or changes what is given of its connection. */
export async function connectStripe(
  tx: LedgerTx,
  settings: Settings,
  actor: Actor,
  change: ConnectionChange,
): Promise<ConnectionView> {
  const { db, organizationId, now: connectedAt } = tx
  const where = { organizationId }
  const stored = await db.stripeConnection.findUnique({ where })
  const before = stored && unsealConnection(settings, stored)
  const apiKey = change.apiKey ?? before?.apiKey
  if (!apiKey) throw fault('invalid', 'invalid_request', 'apiKey: a new connection needs one')
  const money = moneyOfKey(apiKey)
  const isSameAccount = before?.money === money && !change.isAnotherAccount
  // Or the earlier account's events, test ones perhaps, would go on being booked as this one's.
  const webhookSecrets = change.webhookSecrets ?? (isSameAccount ? before.webhookSecrets : [])
  const fields = { money, encryptedSecrets: sealSecrets(settings, organizationId, { apiKey, webhookSecrets }) }
  const described = describeConnection({ apiKey, webhookSecrets, money })

  if (!before) {
    tx.audit({ type: 'stripe.connected', actor, data: described })
    return toConnectionView(settings, await db.stripeConnection.create({ data: { ...where, ...fields, connectedAt } }))
  }

  const keyChanged = apiKey !== before.apiKey
  const secretsChanged = !isDeepStrictEqual(webhookSecrets, before.webhookSecrets)
  const left = isSameAccount ? {} : await leaveAccount(tx, actor, change.leaveOpenPayments)
  if (keyChanged || secretsChanged)
    tx.audit({ type: 'stripe.updated', actor, data: { ...described, keyChanged, secretsChanged, ...left } })
  // An event that came under other secrets says nothing of these.
  const data = { ...fields, ...(secretsChanged && NO_EVENTS), ...(!isSameAccount && { connectedAt }) }
  return toConnectionView(settings, await db.stripeConnection.update({ where, data }))
}

/** Lets go of all that belongs to the connected account, and says how much that was. */
export async function leaveAccount(
  tx: LedgerTx,
  actor: Actor,
  mayLeaveOpenPayments: boolean | undefined,
): Promise<{ leftOpenPayments: number; unlinkedCards: number }> {
  const leftOpenPayments = await leaveOpenPayments(tx, mayLeaveOpenPayments)
  return { leftOpenPayments, unlinkedCards: await unlinkAllCards(tx, actor) }
}
