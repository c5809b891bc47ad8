import { z } from 'zod'
import { fault } from '@/core/errors'
import { BASE, BASE_SEPOLIA, type NetworkId } from '@/core/networks'
import { describeIssues } from '@/core/schemas'

export interface Settings {
  databaseUrl: string
  secret: string
  /** The server's public address, without a trailing slash. */
  publicUrl: string
  rpcUrls: Record<NetworkId, string[]>
  confirmationSeconds: number
  rateLimitPerMinute: number
  openSignUp: boolean
  /** How many proxies of the operator's stand in front, each adding to `X-Forwarded-For`. */
  trustedProxies: number
  logLevel: string
}

const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' })
const urlList = z
  .string()
  .transform((list) => list.split(/[\s,]+/).filter(Boolean))
  .pipe(z.array(httpUrl).min(1))

const environmentSchema = z.object({
  DATABASE_URL: z.string('is not set'),
  BUDGETBRAKE_SECRET: z.string('is not set').min(32, 'must have at least 32 characters'),
  BUDGETBRAKE_URL: httpUrl.default('http://127.0.0.1:3000').transform((url) => new URL(url).origin),
  BUDGETBRAKE_RPC_BASE: urlList.default(['https://mainnet.base.org']),
  BUDGETBRAKE_RPC_BASE_SEPOLIA: urlList.default(['https://sepolia.base.org']),
  BUDGETBRAKE_CONFIRMATION_SECONDS: z.coerce.number().int().min(0).default(10),
  BUDGETBRAKE_RATE_LIMIT_PER_MINUTE: z.coerce.number().int().min(1).default(60_000),
  BUDGETBRAKE_OPEN_SIGN_UP: z.stringbool().default(false),
  BUDGETBRAKE_TRUSTED_PROXIES: z.coerce.number().int().min(0).default(0),
  BUDGETBRAKE_LOG_LEVEL: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
})

/** Reads the operator's settings. A blank one counts as unset. */
export function readSettings(environment: Record<string, string | undefined>): Settings {
  const given = Object.entries(environment).map(([name, value]) => [name, value?.trim() || undefined])
  const parsed = environmentSchema.safeParse(Object.fromEntries(given))
  if (!parsed.success) throw fault('invalid', 'invalid_setting', describeIssues(parsed.error))
  const values = parsed.data
  return {
    databaseUrl: values.DATABASE_URL,
    secret: values.BUDGETBRAKE_SECRET,
    publicUrl: values.BUDGETBRAKE_URL,
    rpcUrls: { [BASE]: values.BUDGETBRAKE_RPC_BASE, [BASE_SEPOLIA]: values.BUDGETBRAKE_RPC_BASE_SEPOLIA },
    confirmationSeconds: values.BUDGETBRAKE_CONFIRMATION_SECONDS,
    rateLimitPerMinute: values.BUDGETBRAKE_RATE_LIMIT_PER_MINUTE,
    openSignUp: values.BUDGETBRAKE_OPEN_SIGN_UP,
    trustedProxies: values.BUDGETBRAKE_TRUSTED_PROXIES,
    logLevel: values.BUDGETBRAKE_LOG_LEVEL,
  }
}
