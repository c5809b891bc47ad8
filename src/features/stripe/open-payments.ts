import { fault } from '@/core/errors'
import type { Prisma } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'

/** The card holds and refunds whose budget only Stripe's word can settle or give back. */
export function openAtStripe(organizationId: string): Prisma.PaymentWhereInput {
  return { organizationId, closedAt: null, method: { startsWith: 'stripe.' } }
}

export function countOpenPayments({ db, organizationId }: Scope): Promise<number> {
  return db.payment.count({ where: openAtStripe(organizationId) })
}

/** They stay reserved until their windows end, so an owner must choose that knowingly. Gives how many are left. */
export async function leaveOpenPayments(scope: Scope, isChosen: boolean | undefined): Promise<number> {
  const count = await countOpenPayments(scope)
  if (count === 0 || isChosen) return count
  const message =
    `Card holds or refunds are still open in this Stripe account (${count}). Without it, nothing can settle them or ` +
    'give their budget back. Wait until they have ended, or pass leaveOpenPayments to keep them reserved.'
  throw fault('conflict', 'stripe_payments_open', message)
}
