import { auditorProcedure } from '../procedures/builders'
import { askedSchema } from './coverage'
import { readReport } from './read-report'

export const report = auditorProcedure
  .input(askedSchema.default({}))
  .query(({ ctx, input }) => readReport(ctx.services, ctx.organizationId, input))
