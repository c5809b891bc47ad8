import { z } from 'zod'
import { defineTool, READ_ONLY } from './define-tool'

export const getBudget = defineTool({
  name: 'get_budget',
  description:
    'Shows your spending limits in USD and the hosts you may call. Plan with effectiveCap: the least that is left ' +
    'under any cap on all your payments. ruleLimits are your own limits; scopeLimits are set by your team or ' +
    'organization, and other agents may use them up. Each says what is left and when it resets.',
  input: z.strictObject({}),
  annotations: READ_ONLY,
  run: (client, _input, signal) => client.api((api, options) => api.getBudget.query(undefined, options), { signal }),
})
