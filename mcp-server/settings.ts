import { homedir } from 'node:os'
import { z } from 'zod'
import { type Wallet, walletFromFile, walletFromKey } from '@/client/wallet'
import { fault } from '@/core/errors'
import { describeIssues } from '@/core/schemas'

export type Environment = Record<string, string | undefined>

/** Reads settings from the environment. A blank one counts as unset. */
export function readSettings<Schema extends z.ZodType>(schema: Schema, environment: Environment): z.output<Schema> {
  const given = Object.entries(environment).map(([name, value]) => [name, value?.trim() || undefined])
  const parsed = schema.safeParse(Object.fromEntries(given))
  if (!parsed.success) throw fault('invalid', 'invalid_setting', describeIssues(parsed.error))
  return parsed.data
}

const pathSchema = z.string().transform((path) => path.replace(/^~(?=[/\\])/, () => homedir()))

export const serveSettingsSchema = z.object({
  BUDGETBRAKE_URL: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
    .default('http://127.0.0.1:3000'),
  BUDGETBRAKE_AGENT_KEY: z.string("is not set. Make a key on the agent's page of the dashboard"),
  BUDGETBRAKE_RESPONSES: pathSchema.optional(),
})

export const walletSettingsSchema = z.object({
  BUDGETBRAKE_WALLET_KEY: z.string().optional(),
  BUDGETBRAKE_WALLET_FILE: pathSchema.prefault('~/.config/budgetbrake/wallet.key'),
})

export function openWallet(environment: Environment): Wallet {
  const { BUDGETBRAKE_WALLET_KEY: key, BUDGETBRAKE_WALLET_FILE: file } = readSettings(walletSettingsSchema, environment)
  return key ? walletFromKey(key, 'BUDGETBRAKE_WALLET_KEY') : walletFromFile(file)
}
