import { z } from 'zod'
import { defineTool, READ_ONLY } from './define-tool'

export const listPayments = defineTool({
  name: 'list_payments',
  description:
    'Lists your payments, newest first. "settled" means that the chain or Stripe confirmed it; "failed" and "expired" cost ' +
    'nothing; any other status is still open and counts against the budget. delivery says whether the seller answered.',
  input: z.strictObject({
    limit: z.int().min(1).max(200).optional(),
    cursor: z.string().max(255).optional().describe('nextCursor of the page before'),
  }),
  annotations: READ_ONLY,
  run: (client, page, signal) => client.api((api, options) => api.listPayments.query(page, options), { signal }),
})
