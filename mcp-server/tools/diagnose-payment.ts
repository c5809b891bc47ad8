import { z } from 'zod'
import { diagnose } from '@/client/diagnose'
import { fieldsSchema, toOrder } from '@/client/order'
import { AFTER_DIAGNOSIS } from '../next-steps'
import { defineTool } from './define-tool'

const inputSchema = fieldsSchema
  .partial({ url: true })
  .extend({ intentId: z.string().max(255).optional().describe('An earlier payment, in place of a request') })
  .refine(({ url, intentId }) => (url === undefined) !== (intentId === undefined), 'Give either url or intentId')
  .transform(({ intentId = '', url, ...fields }, ctx) => (url ? toOrder({ url, ...fields }, ctx) : { intentId }))

export const diagnosePayment = defineTool({
  name: 'diagnose_payment',
  description:
    'With url and the rest of a fetch_paid request: a dry run that pays and reserves nothing and asks for no approval. ' +
    'decision is "allow", "step_up" (a person would have to approve), "deny" or "free", with the reasons and the ' +
    'fate of each offer. It does send the unpaid request to the seller, so an endpoint that is free carries it out. ' +
    'With intentId: what became of that payment.',
  input: inputSchema,
  annotations: { readOnlyHint: false, idempotentHint: false, openWorldHint: true },
  async run(client, asked, signal) {
    if ('intentId' in asked) return client.api((api, options) => api.getPayment.query(asked, options), { signal })
    const verdict = await diagnose(client, asked, signal)
    return { ...verdict, next: AFTER_DIAGNOSIS[verdict.decision] }
  },
})
