import { refundCharge } from '@/rails/refund/refund'
import { refundSchema } from '@/rails/refund/schemas'
import { agentProcedure } from './procedures'

export const stripeRefund = agentProcedure
  .input(refundSchema)
  .mutation(({ ctx, input, signal }) => refundCharge(ctx.services, ctx.caller, input, signal))
