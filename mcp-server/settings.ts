import { homedir } from 'node:os'
import { z } from 'zod'
import { type Wallet, walletFromFile, walletFromKey } from '@/client/wallet'
import { type Environment, httpUrlSchema, readEnvironment } from '@/core/environment'

const pathSchema = z.string().transform((path) => path.replace(/^~(?=[/\\])/, () => homedir()))

export const serveSettingsSchema = z.object({
  BUDGETBRAKE_URL: httpUrlSchema.default('http://127.0.0.1:3000'),
  BUDGETBRAKE_AGENT_KEY: z.string("is not set. Make a key on the agent's page of the dashboard"),
  BUDGETBRAKE_RESPONSES: pathSchema.optional(),
})

export const walletSettingsSchema = z.object({
  BUDGETBRAKE_WALLET_KEY: z.string().optional(),
  BUDGETBRAKE_WALLET_FILE: pathSchema.prefault('~/.config/budgetbrake/wallet.key'),
})

export function openWallet(environment: Environment): Wallet {
  const { BUDGETBRAKE_WALLET_KEY: key, BUDGETBRAKE_WALLET_FILE: file } = readEnvironment(
    walletSettingsSchema,
    environment,
  )
  return key ? walletFromKey(key, 'BUDGETBRAKE_WALLET_KEY') : walletFromFile(file)
}
