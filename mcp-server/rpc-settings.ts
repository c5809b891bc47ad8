import { z } from 'zod'
import { BASE, BASE_SEPOLIA } from '@/core/networks'

export const RPC_SETTINGS = { [BASE]: 'BUDGETBRAKE_RPC_BASE', [BASE_SEPOLIA]: 'BUDGETBRAKE_RPC_BASE_SEPOLIA' } as const

const urlList = z
  .string()
  .transform((list) => list.split(/[\s,]+/).filter(Boolean))
  .pipe(z.array(z.url({ protocol: /^https?$/, error: 'must be an http or https URL' })).min(1))

export const rpcSettingsSchema = z.object({
  BUDGETBRAKE_RPC_BASE: urlList.default(['https://mainnet.base.org']),
  BUDGETBRAKE_RPC_BASE_SEPOLIA: urlList.default(['https://sepolia.base.org']),
})
