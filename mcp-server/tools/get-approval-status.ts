import { z } from 'zod'
import { API_TIMEOUT_SECONDS } from '@/client/agent-api'
import { MAX_APPROVAL_WAIT_SECONDS } from '@/core/limits'
import { idSchema } from '@/core/schemas'
import { defineTool, READ_ONLY } from './define-tool'

export const getApprovalStatus = defineTool({
  name: 'get_approval_status',
  description:
    'Shows whether a held payment is pending, approved, denied or expired. Only a person can decide it. ' +
    'Approval does not pay: repeat the fetch_paid call with its idempotencyKey within 10 minutes. ' +
    'If it is denied, do not ask again.',
  input: z.strictObject({
    approvalId: idSchema,
    waitSeconds: z
      .number()
      .min(0)
      .max(MAX_APPROVAL_WAIT_SECONDS)
      .optional()
      .describe('How long to wait for a decision'),
  }),
  annotations: READ_ONLY,
  run: (client, input, signal) =>
    client.api((api, options) => api.getApprovalStatus.query(input, options), {
      signal,
      timeoutSeconds: (input.waitSeconds ?? 0) + API_TIMEOUT_SECONDS,
    }),
})
