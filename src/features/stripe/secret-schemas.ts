import { z } from 'zod'

const MAX_WEBHOOK_SECRETS = 10

// No message quotes the value, which may be a secret.

function problemOfKey(key: string): string | undefined {
  if (/^[rs]k_(?:test|live)_\w{8,}$/.test(key)) return undefined
  if (key.startsWith('pk_')) return 'is a publishable key, which can read nothing. Create a restricted key (rk_…)'
  if (key.startsWith('whsec_')) return "is a webhook's signing secret. Give a restricted key (rk_…) here"
  return 'must be a whole restricted key, which starts with rk_test_ or rk_live_'
}

export const apiKeySchema = z
  .string()
  .trim()
  .max(500)
  .superRefine((key, ctx) => {
    const message = problemOfKey(key)
    if (message) ctx.addIssue({ code: 'custom', message })
  })

const webhookSecretSchema = z
  .string()
  .trim()
  .regex(/^whsec_[\w+/=-]{8,200}$/, "must be an endpoint's whole signing secret, which starts with whsec_")

export const webhookSecretsSchema = z
  .array(webhookSecretSchema)
  .max(MAX_WEBHOOK_SECRETS)
  .transform((secrets) => [...new Set(secrets)])
