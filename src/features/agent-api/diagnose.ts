import { diagnoseRequest } from '@/rails/paid-request/dry-run'
import { diagnoseSchema } from '@/rails/paid-request/schemas'
import { agentProcedure } from './procedures'

// It changes nothing. It is a mutation because a challenge is too long for a URL.
export const diagnose = agentProcedure
  .input(diagnoseSchema)
  .mutation(async ({ ctx, input }) => (await diagnoseRequest(ctx.services, ctx.caller, input)).diagnosis)
