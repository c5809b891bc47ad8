import { z } from 'zod'
import { fault } from '@/core/errors'
import { idSchema } from '@/core/schemas'
import { toStorable } from '@/core/text'
import * as reports from '@/rails/receipts'
import { receiptSchema } from '@/rails/paid-request/schemas'
import { ledgerProcedure } from './procedures'

const KEPT_REASON_CHARACTERS = 500

export function found<Found>(payment: Found | null | undefined): Found {
  if (!payment) throw fault('not_found', 'payment_not_found', 'This agent has no such payment.')
  return payment
}

export const renewLease = ledgerProcedure
  .input(z.object({ intentId: idSchema }))
  .mutation(async ({ ctx, input }) =>
    found(await ctx.services.ledger.submit(reports.renewLease(ctx.caller, input.intentId))),
  )

export const reportReceipt = ledgerProcedure.input(receiptSchema).mutation(async ({ ctx, input }) => {
  const report: reports.Receipt = {
    outcome: input.outcome,
    httpStatus: input.httpStatus,
    transaction: input.transaction?.match(/^0x[0-9a-f]{64}$/i)?.[0].toLowerCase(),
    reason: input.reason && toStorable(input.reason, KEPT_REASON_CHARACTERS),
  }
  return found(await ctx.services.ledger.submit(reports.takeReceipt(ctx.caller, input.intentId, report)))
})
