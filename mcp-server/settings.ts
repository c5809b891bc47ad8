import { homedir } from 'node:os'
import { z } from 'zod'
import { DEFAULT_RESPONSES_MB } from '@/client/answer-store'
import { serverSettingsSchema } from '@/client/client'
import type { Signer } from '@/client/signer'
import { walletFromFile, walletFromKey } from '@/client/wallet'
import { type Environment, httpUrlSchema, readEnvironment } from '@/core/environment'
import { wholeNumberSchema } from '@/core/schemas'

const pathSchema = z.string().transform((path) => path.replace(/^~(?=[/\\])/, () => homedir()))

export const serveSettingsSchema = serverSettingsSchema.extend({
  BUDGETBRAKE_GATEWAY_URL: httpUrlSchema.optional(),
  BUDGETBRAKE_RESPONSES: pathSchema.optional(),
  BUDGETBRAKE_RESPONSES_MB: wholeNumberSchema.pipe(z.int().min(1)).default(DEFAULT_RESPONSES_MB),
})

export const walletSettingsSchema = z.object({
  BUDGETBRAKE_WALLET_KEY: z.string().optional(),
  BUDGETBRAKE_WALLET_FILE: pathSchema.prefault('~/.config/budgetbrake/wallet.key'),
})

export function openWallet(environment: Environment): Signer {
  const { BUDGETBRAKE_WALLET_KEY: key, BUDGETBRAKE_WALLET_FILE: file } = readEnvironment(
    walletSettingsSchema,
    environment,
  )
  return key ? walletFromKey(key, 'BUDGETBRAKE_WALLET_KEY') : walletFromFile(file)
}
