import { authorizeX402 } from '@/rails/x402/authorize'
import { authorizeSchema } from '@/rails/x402/schemas'
import { measured } from '../metrics/metrics'
import { ledgerProcedure } from './procedures'

export const authorize = ledgerProcedure
  .input(authorizeSchema)
  .mutation(({ ctx, input, signal }) =>
    measured(ctx.services, 'x402', () => authorizeX402(ctx.services, ctx.caller, input, signal)),
  )
