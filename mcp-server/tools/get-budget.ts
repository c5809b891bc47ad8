import { z } from 'zod'
import { defineTool, READ_ONLY } from './define-tool'

export const getBudget = defineTool({
  name: 'get_budget',
  description: 'Shows your spending limits in USD, what is left today, when that resets, and the hosts you may call.',
  input: z.strictObject({}),
  annotations: READ_ONLY,
  run: (client, _input, signal) => client.api((api, options) => api.getBudget.query(undefined, options), { signal }),
})
