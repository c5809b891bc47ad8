import { z } from 'zod'
import { fault } from './errors'
import { BASE, BASE_SEPOLIA, type NetworkId } from './networks'
import { describeIssues } from './schemas'

export type Environment = Record<string, string | undefined>

export const httpUrlSchema = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' })

const urlListSchema = z
  .string()
  .transform((list) => list.split(/[\s,]+/).filter(Boolean))
  .pipe(z.array(httpUrlSchema).min(1))

const rpcSettingsSchema = z.object({
  BUDGETBRAKE_RPC_BASE: urlListSchema.default(['https://mainnet.base.org']),
  BUDGETBRAKE_RPC_BASE_SEPOLIA: urlListSchema.default(['https://sepolia.base.org']),
})

/** Reads settings by their schema. A blank one counts as unset. */
export function readEnvironment<Schema extends z.ZodType>(schema: Schema, environment: Environment): z.output<Schema> {
  const given = Object.entries(environment).map(([name, value]) => [name, value?.trim() || undefined])
  const parsed = schema.safeParse(Object.fromEntries(given))
  if (!parsed.success) throw fault('invalid', 'invalid_setting', describeIssues(parsed.error))
  return parsed.data
}

export function readRpcUrls(environment: Environment): Record<NetworkId, string[]> {
  const values = readEnvironment(rpcSettingsSchema, environment)
  return { [BASE]: values.BUDGETBRAKE_RPC_BASE, [BASE_SEPOLIA]: values.BUDGETBRAKE_RPC_BASE_SEPOLIA }
}
