import { auditorProcedure } from '../procedures/builders'
import { askedSchema, readCoverage } from './coverage'
import { recentFigures } from './recent-figures'
import type { SavingsSummary } from './view'

/** For the overview, which asks again every few seconds. */
export const summary = auditorProcedure
  .input(askedSchema.pick({ money: true }).default({}))
  .query(async ({ ctx: { services, organizationId }, input }): Promise<SavingsSummary> => {
    const coverage = await readCoverage(services, organizationId, input)
    const { month, money } = coverage
    return { month, money, ...(await recentFigures(services, coverage.periodOf(month))) }
  })
