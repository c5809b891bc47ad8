import { homedir } from 'node:os'
import { z } from 'zod'
import { serverSettingsSchema } from '@/client/settings'
import { type Wallet, walletFromFile, walletFromKey } from '@/client/wallet'
import { type Environment, readEnvironment } from '@/core/environment'

const pathSchema = z.string().transform((path) => path.replace(/^~(?=[/\\])/, () => homedir()))

export const serveSettingsSchema = serverSettingsSchema.extend({ BUDGETBRAKE_RESPONSES: pathSchema.optional() })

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
