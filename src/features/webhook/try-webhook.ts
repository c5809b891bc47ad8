import { type CallResult, callWebhook } from '@/rails/decision-webhook/call'
import { testPayload } from '@/rails/decision-webhook/payload'
import { noInputSchema, ownerProcedure } from '../procedures/builders'
import { requireWebhook } from './store'
import { describeWebhook } from './view'

/** Asks about a made-up payment, exactly as a real one is asked about. */
export const test = ownerProcedure.input(noInputSchema).mutation(async ({ ctx }): Promise<CallResult> => {
  const { services, organizationId, actor } = ctx
  const webhook = await requireWebhook(services.db, organizationId)
  const result = await callWebhook(services, webhook, testPayload(organizationId, webhook.mode))
  const data = { ...describeWebhook(services.settings, webhook), ...result }
  await ctx.ledger.record((tx) => Promise.resolve(tx.audit({ type: 'webhook.tested', actor, data })))
  return result
})
