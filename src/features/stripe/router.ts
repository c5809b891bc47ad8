import type Stripe from 'stripe'
import { z } from 'zod'
import { fault } from '@/core/errors'
import type { StripeConnection } from '@/generated/prisma/client'
import { stripeClient } from '@/rails/stripe/client'
import { notConnected, unsealConnection } from '@/rails/stripe/connection'
import { isMissingAtStripe, stripeStatusOf } from '@/rails/stripe/errors'
import { ORDINARY_EVENTS, REAL_TIME_EVENT, webhookUrlOf } from '@/rails/stripe/events'
import { PERMISSIONS, type StripePermission } from '@/rails/stripe/permissions'
import type { Scope } from '../agents/agent'
import { adminProcedure, auditorProcedure, noInputSchema, ownerProcedure } from '../procedures/builders'
import { router } from '../procedures/trpc'
import { connectStripe, countOpenPayments, leaveAccount, tryKey } from './connect-stripe'
import {
  describeConnection,
  isRestricted,
  lastEventsOf,
  lastEventsSchema,
  stripeConnectionSchema,
  toConnectionView,
} from './view'

const MAX_WEBHOOK_SECRETS = 10

// No error message quotes a key or a signing secret.

function errorOfKey(key: string): string | undefined {
  if (/^[rs]k_(?:test|live)_\w{8,}$/.test(key)) return undefined
  if (key.startsWith('pk_')) return 'is a publishable key, which can read nothing. Create a restricted key (rk_…)'
  if (key.startsWith('whsec_')) return "is a webhook's signing secret. Give a restricted key (rk_…) here"
  return 'must be a whole restricted key, which starts with rk_test_ or rk_live_'
}

const apiKeySchema = z
  .string()
  .trim()
  .max(500)
  .superRefine((key, ctx) => {
    const message = errorOfKey(key)
    if (message) ctx.addIssue({ code: 'custom', message })
  })

const webhookSecretSchema = z
  .string()
  .trim()
  .regex(/^whsec_[\w+/=-]{8,200}$/, "must be an endpoint's whole signing secret, which starts with whsec_")

const webhookSecretsSchema = z
  .array(webhookSecretSchema)
  .max(MAX_WEBHOOK_SECRETS)
  .transform((secrets) => [...new Set(secrets)])

const permissionCheckSchema = z.object({
  permission: z.enum(PERMISSIONS),
  status: z.enum(['ok', 'missing', 'key_refused', 'unreachable']),
})
type PermissionCheck = z.infer<typeof permissionCheckSchema>

const ONE = { limit: 1 }

const PROBES: Record<StripePermission, (stripe: Stripe) => Promise<unknown>> = {
  // This charge cannot exist. Stripe answers "not found" only to a key that may create refunds.
  charge_write: (stripe) => stripe.refunds.create({ charge: 'ch_budgetbrake_permission_check', amount: 1 }),
  payment_intent_read: (stripe) => stripe.paymentIntents.list(ONE),
  issuing_authorization_read: (stripe) => stripe.issuing.authorizations.list(ONE),
  issuing_card_read: (stripe) => stripe.issuing.cards.list(ONE),
  issuing_transaction_read: (stripe) => stripe.issuing.transactions.list(ONE),
}

function statusAfter(error: unknown): PermissionCheck['status'] {
  if (isMissingAtStripe(error)) return 'ok'
  const status = stripeStatusOf(error)
  if (status === 401) return 'key_refused'
  // An account that has no Issuing is refused with a 400.
  return status === 403 || status === 400 ? 'missing' : 'unreachable'
}

/** Tries each permission, and moves no money. */
function tryPermissions(stripe: Stripe): Promise<PermissionCheck[]> {
  return Promise.all(
    PERMISSIONS.map(async (permission) => ({
      permission,
      status: await PROBES[permission](stripe).then(() => 'ok' as const, statusAfter),
    })),
  )
}

const SECRET_KEY_WARNING =
  'This is a full secret key: whoever got hold of it could pay out, issue cards and read every customer. ' +
  'Create a restricted key (rk_…) with only the permissions that Budgetbrake needs, or pass allowSecretKey.'

async function requireStored({ db, organizationId }: Scope): Promise<StripeConnection> {
  const stored = await db.stripeConnection.findUnique({ where: { organizationId } })
  if (!stored) throw notConnected()
  return stored
}

const setupSchema = z.object({
  connection: stripeConnectionSchema.nullable(),
  webhookUrl: z.string(),
  realTimeEvent: z.string(),
  ordinaryEvents: z.array(z.string()),
  permissions: z.array(z.enum(PERMISSIONS)),
  openPayments: z.int(),
})

const get = auditorProcedure
  .input(noInputSchema)
  .output(setupSchema)
  .query(async ({ ctx }) => {
    const { db, organizationId, services } = ctx
    const stored = await db.stripeConnection.findUnique({ where: { organizationId } })
    return {
      connection: stored && toConnectionView(services.settings, stored),
      webhookUrl: webhookUrlOf(services.settings, organizationId),
      realTimeEvent: REAL_TIME_EVENT,
      ordinaryEvents: ORDINARY_EVENTS,
      permissions: [...PERMISSIONS],
      openPayments: await countOpenPayments(ctx),
    }
  })

const leavingSchema = z.strictObject({ leaveOpenPayments: z.boolean().optional() })

const connectSchema = leavingSchema.extend({
  apiKey: apiKeySchema.optional(),
  webhookSecrets: webhookSecretsSchema.optional(),
  allowSecretKey: z.boolean().optional(),
})

const connect = ownerProcedure
  .input(connectSchema)
  .output(stripeConnectionSchema)
  .mutation(async ({ ctx, input }) => {
    const { services, organizationId, actor } = ctx
    const { apiKey, allowSecretKey } = input
    if (apiKey && !isRestricted(apiKey) && !allowSecretKey)
      throw fault('invalid', 'stripe_secret_key', SECRET_KEY_WARNING)
    const found = apiKey ? await tryKey(services, organizationId, apiKey) : {}
    return ctx.ledger.change((tx) => connectStripe(tx, services.settings, actor, { ...input, ...found }))
  })

const disconnect = ownerProcedure
  .input(leavingSchema.optional())
  .output(z.object({ disconnected: z.literal(true) }))
  .mutation(({ ctx, input }) =>
    ctx.ledger.change(async (tx) => {
      const connection = unsealConnection(ctx.services.settings, await requireStored(tx))
      const left = await leaveAccount(tx, ctx.actor, input?.leaveOpenPayments)
      await tx.db.stripeConnection.delete({ where: { organizationId: tx.organizationId } })
      tx.audit({ type: 'stripe.disconnected', actor: ctx.actor, data: { ...describeConnection(connection), ...left } })
      return { disconnected: true }
    }),
  )

const check = adminProcedure
  .input(noInputSchema)
  .output(lastEventsSchema.extend({ permissions: z.array(permissionCheckSchema) }))
  .query(async ({ ctx }) => {
    const { settings } = ctx.services
    const stored = await requireStored(ctx)
    const stripe = await stripeClient(settings, unsealConnection(settings, stored))
    return { permissions: await tryPermissions(stripe), ...lastEventsOf(stored) }
  })

export const stripeRouter = router({ get, connect, disconnect, check })
