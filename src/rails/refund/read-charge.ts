import { sumBy } from 'es-toolkit/bigint'
import type Stripe from 'stripe'
import { z } from 'zod'
import { fault, isFault } from '@/core/errors'
import type { MoneyKind } from '@/core/money'
import { COUNTS_AS_SPEND } from '@/ledger/payment'
import type { Services } from '@/ledger/services'
import { stripeClient } from '../stripe/client'
import { requireStripeConnection } from '../stripe/connection'
import { stripeStatusOf, toStripeFault } from '../stripe/errors'
import { hasFailed } from './progress'
import type { RefundRequest } from './schemas'
import { centsSchema, isRefundOf, listRefunds, type SeenRefund } from './stripe-refunds'

const chargeSchema = z.object({
  id: z.string(),
  amount_captured: centsSchema,
  currency: z.string(),
  customer: z.string().nullish(),
  payment_intent: z.string().nullish(),
  disputed: z.boolean().default(false),
})

const intentSchema = z.object({ latest_charge: z.string().nullable() })

export interface Charge extends z.output<typeof chargeSchema> {
  money: MoneyKind
  /** What has been refunded that our books do not count. */
  byOthersMicros: bigint
  /** The refunds that our books count, including any that have not reached Stripe yet. */
  oursMicros: bigint
}

async function findChargeId(stripe: Stripe, { charge, paymentIntent = '' }: RefundRequest): Promise<string> {
  const id = charge ?? intentSchema.parse(await stripe.paymentIntents.retrieve(paymentIntent)).latest_charge
  if (!id) throw fault('not_found', 'charge_not_found', 'This PaymentIntent has no charge yet.')
  return id
}

async function askStripe(
  stripe: Stripe,
  request: RefundRequest,
): Promise<[z.output<typeof chargeSchema>, SeenRefund[]]> {
  try {
    const charge = chargeSchema.parse(await stripe.charges.retrieve(await findChargeId(stripe, request)))
    return [charge, await listRefunds(stripe, charge.id)]
  } catch (error) {
    if (isFault(error)) throw error
    if (stripeStatusOf(error) !== 404) throw toStripeFault(error)
    const what = request.charge ? 'charge' : 'PaymentIntent'
    throw fault('not_found', 'charge_not_found', `The connected Stripe account has no such ${what}.`)
  }
}

/** The facts that policy judges, from Stripe and never from the agent. */
export async function readCharge(services: Services, organizationId: string, request: RefundRequest): Promise<Charge> {
  const connection = await requireStripeConnection(services, organizationId)
  const [charge, refunds] = await askStripe(await stripeClient(services.settings, connection), request)
  // Read after Stripe's list, so that each refund of ours in that list is in the books.
  const ours = await services.db.payment.findMany({
    where: { organizationId, method: 'stripe.refund', resource: charge.id, ...COUNTS_AS_SPEND.where },
    select: { id: true, resource: true, amountMicros: true },
  })
  const unmatched = new Map(ours.map((payment) => [payment.id, payment]))
  let byOthersMicros = 0n
  for (const seen of refunds) {
    const payment = unmatched.get(seen.paymentId ?? '')
    if (payment && isRefundOf(payment, seen)) unmatched.delete(payment.id)
    else if (!hasFailed(seen)) byOthersMicros += seen.micros
  }
  const oursMicros = sumBy(ours, ({ amountMicros }) => amountMicros)
  return { ...charge, money: connection.money, byOthersMicros, oursMicros }
}
