import { diagnoseX402 } from '@/rails/x402/diagnose'
import { diagnoseSchema } from '@/rails/x402/schemas'
import { agentProcedure } from './procedures'

// It changes nothing. It is a mutation because a challenge is too long for a URL.
export const diagnose = agentProcedure
  .input(diagnoseSchema)
  .mutation(({ ctx, input }) => diagnoseX402(ctx.services, ctx.caller, input))
