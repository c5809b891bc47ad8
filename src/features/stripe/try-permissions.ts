import type Stripe from 'stripe'
import { isMissingAtStripe, stripeStatusOf } from '@/rails/stripe/errors'
import { PERMISSIONS, type StripePermission } from '@/rails/stripe/permissions'

export interface PermissionCheck {
  permission: StripePermission
  status: 'ok' | 'missing' | 'key_refused' | 'unreachable'
}

const ONE = { limit: 1 }

const TRIALS: Record<StripePermission, (stripe: Stripe) => Promise<unknown>> = {
  // No such charge can exist. Only a key that may refund gets as far as being told so.
  charge_write: (stripe) => stripe.refunds.create({ charge: 'ch_budgetbrake_permission_check', amount: 1 }),
  payment_intent_read: (stripe) => stripe.paymentIntents.list(ONE),
  issuing_authorization_read: (stripe) => stripe.issuing.authorizations.list(ONE),
  issuing_card_read: (stripe) => stripe.issuing.cards.list(ONE),
  issuing_transaction_read: (stripe) => stripe.issuing.transactions.list(ONE),
}

function statusAfter(error: unknown): PermissionCheck['status'] {
  if (isMissingAtStripe(error)) return 'ok'
  const status = stripeStatusOf(error)
  if (status === 401) return 'key_refused'
  // An account that has no Issuing is refused with a 400.
  return status === 403 || status === 400 ? 'missing' : 'unreachable'
}

/** Tries each permission, and moves no money. */
export function tryPermissions(stripe: Stripe): Promise<PermissionCheck[]> {
  return Promise.all(
    PERMISSIONS.map(async (permission) => ({
      permission,
      status: await TRIALS[permission](stripe).then(() => 'ok' as const, statusAfter),
    })),
  )
}
