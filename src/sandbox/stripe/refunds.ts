import { z } from 'zod'
import { type AccountData, type Charge, type Refund, type RefundStatus, stripeId } from './objects'
import { cents } from './params'
import { find, StripeApiError } from './errors'
import type { Webhooks } from './webhooks'

export const refundParams = z
  .strictObject({
    charge: z.string().optional(),
    payment_intent: z.string().optional(),
    amount: cents.optional(),
    reason: z.enum(['duplicate', 'fraudulent', 'requested_by_customer']).optional(),
    metadata: z.record(z.string().max(40), z.string().max(500)).default({}),
  })
  .refine(({ charge, payment_intent }) => charge ?? payment_intent, 'One of charge and payment_intent is required')

type RefundParams = z.output<typeof refundParams>

export class Refunds {
  /** A two-party approval rule on refunds. Stripe's docs give the error's code, and not its status. */
  approvalRule?: { errorStatus: number }
  /** The refunds that the rule has paused, oldest first. */
  readonly awaitingApproval: RefundParams[] = []
  /** Of the next refund only. */
  nextStatus: RefundStatus = 'succeeded'
  /** The work of requests that were answered with an error, and that Stripe has yet to repair. */
  readonly postponed: (() => unknown)[] = []

  constructor(
    private readonly data: AccountData,
    private readonly webhooks: Webhooks,
    private readonly nowSeconds: () => number,
  ) {}

  get all(): Refund[] {
    return this.data.refunds
  }

  request(params: RefundParams): Refund {
    if (!this.approvalRule) return this.create(params)
    this.awaitingApproval.push(params)
    throw new StripeApiError(
      'This action needs a reviewer to approve it.',
      'approval_required',
      this.approvalRule.errorStatus,
    )
  }

  /** A reviewer answers the oldest request. An approved refund is made with no further call, and a denied one is dropped. */
  async review(decision: 'approve' | 'deny'): Promise<void> {
    const params = this.awaitingApproval.shift()
    if (params && decision === 'approve') this.create(params)
    await this.webhooks.idle()
  }

  private create(params: RefundParams): Refund {
    const chargeId = params.charge ?? find(this.data.paymentIntents, params.payment_intent ?? '', 400).latest_charge
    if (!chargeId) throw new StripeApiError('This PaymentIntent does not have a successful charge to refund.')
    const charge = find(this.data.charges, chargeId, 400)
    const left = charge.amount_captured - charge.amount_refunded
    const { amount = left, metadata, reason = null } = params
    if (charge.disputed) throw new StripeApiError(`Charge ${charge.id} has been charged back.`, 'charge_disputed')
    if (left === 0)
      throw new StripeApiError(`Charge ${charge.id} has already been refunded.`, 'charge_already_refunded')
    if (amount > left) throw new StripeApiError('The refund is greater than the unrefunded amount.', 'amount_too_large')

    const refund: Refund = {
      id: stripeId('re'),
      object: 'refund',
      created: this.nowSeconds(),
      amount,
      currency: charge.currency,
      charge: charge.id,
      payment_intent: charge.payment_intent,
      metadata,
      reason,
      status: this.nextStatus,
    }
    this.nextStatus = 'succeeded'
    this.all.push(refund)
    this.recount(charge)
    void this.webhooks.emit('refund.created', refund)
    return refund
  }

  /** Even a refund that has succeeded can fail later. */
  async setStatus(id: string, status: RefundStatus): Promise<void> {
    const refund = Object.assign(find(this.all, id), { status })
    this.recount(find(this.data.charges, refund.charge))
    await this.webhooks.emit('refund.updated', refund)
    if (status === 'failed') await this.webhooks.emit('refund.failed', refund)
  }

  /** Makes the postponed refunds appear. */
  async repair(): Promise<void> {
    for (const work of this.postponed.splice(0)) await work()
    await this.webhooks.idle()
  }

  private recount(charge: Charge): void {
    charge.amount_refunded = this.all
      .filter((refund) => refund.charge === charge.id && refund.status !== 'failed' && refund.status !== 'canceled')
      .reduce((total, { amount }) => total + amount, 0)
    charge.refunded = charge.amount_refunded === charge.amount_captured
  }
}
