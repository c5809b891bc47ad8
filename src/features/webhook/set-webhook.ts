import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { WEBHOOK_TIMEOUT_MS } from '@/core/limits'
import { textSchema, wholeNumberSchema } from '@/core/schemas'
import type { LedgerTx } from '@/ledger/ledger'
import { guardUrl } from '@/platform/outbound/guard'
import type { Settings } from '@/platform/settings'
import { seal } from '@/rails/decision-webhook/call'
import { ownerProcedure } from '../procedures/builders'
import { changesBetween } from '../procedures/changes'
import { newSigningSecret } from './store'
import { describeWebhook, toWebhookView, urlOf, type WebhookView } from './view'

const { min, max } = WEBHOOK_TIMEOUT_MS

const inputSchema = z.strictObject({
  url: textSchema(2048)
    .trim()
    .pipe(z.url({ protocol: /^https?$/, error: 'must be a URL like https://example.com/decide' }))
    .transform((typed) => new URL(typed))
    .refine(({ username, password }) => !username && !password, 'must not hold a user name or password')
    .optional(),
  mode: z.enum(['enforce', 'observe']).optional(),
  timeoutMs: wholeNumberSchema.refine((ms) => ms >= min && ms <= max, `must be from ${min} to ${max} ms`).optional(),
})

export interface SavedWebhook {
  webhook: WebhookView
  /** Given once, when the webhook is made. */
  secret: string | null
}

/** Makes the webhook, or changes what is given of it. */
export async function setWebhook(
  tx: LedgerTx,
  settings: Settings,
  actor: Actor,
  { url, mode, timeoutMs }: z.output<typeof inputSchema>,
): Promise<SavedWebhook> {
  const { db, organizationId } = tx
  const where = { organizationId }
  const encryptedUrl = url && seal(settings, organizationId, 'url', url.href)
  const before = await db.decisionWebhook.findUnique({ where })
  if (before) {
    const after = await db.decisionWebhook.update({ where, data: { encryptedUrl, mode, timeoutMs } })
    const described = describeWebhook(settings, after)
    const changes = changesBetween(describeWebhook(settings, before), described)
    const urlChanged = urlOf(settings, before).href !== urlOf(settings, after).href
    if (urlChanged || changes.length > 0)
      tx.audit({ type: 'webhook.updated', actor, data: { ...described, urlChanged, changes } })
    return { webhook: toWebhookView(settings, after), secret: null }
  }

  if (!encryptedUrl) throw fault('invalid', 'invalid_request', 'url: a new webhook needs one')
  const secret = newSigningSecret()
  const made = await db.decisionWebhook.create({
    data: {
      organizationId,
      encryptedUrl,
      encryptedSecret: seal(settings, organizationId, 'secret', secret),
      // Enforced from the start, it would deny every payment until the service has been given the secret.
      mode: mode ?? 'observe',
      timeoutMs: timeoutMs ?? WEBHOOK_TIMEOUT_MS.default,
    },
  })
  tx.audit({ type: 'webhook.created', actor, data: describeWebhook(settings, made) })
  return { webhook: toWebhookView(settings, made), secret }
}

export const set = ownerProcedure.input(inputSchema).mutation(({ ctx, input }) => {
  const { settings } = ctx.services
  if (input.url) guardUrl(settings, input.url)
  return ctx.ledger.change((tx) => setWebhook(tx, settings, ctx.actor, input))
})
