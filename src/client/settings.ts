import { z } from 'zod'
import { httpUrlSchema } from '@/core/environment'

export const serverSettingsSchema = z.object({
  BUDGETBRAKE_URL: httpUrlSchema.default('http://127.0.0.1:3000'),
  BUDGETBRAKE_AGENT_KEY: z.string("is not set. Make a key on the agent's page of the dashboard"),
})
