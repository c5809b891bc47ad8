import { z } from 'zod'
import { MAX_MICROS, MICROS_PER_CENT } from '@/core/money'
import { textSchema } from '@/core/schemas'
import { toStorable } from '@/core/text'
import { fromUnixSeconds } from '@/core/time'

// Only the fields that we use, so that Stripe can change the others.

const MAX_MERCHANT_CHARACTERS = 200
const MAX_CENTS = Number(MAX_MICROS / MICROS_PER_CENT)

const stripeIdSchema = textSchema(255).min(1)

/** An id, or the object that Stripe expanded it to. */
const referenceSchema = z.union([stripeIdSchema, z.object({ id: stripeIdSchema }).transform(({ id }) => id)])

/** Cents, read as micro-USD. They mean that only beside a currency of `usd`. */
function centsSchema(least: number): z.ZodType<bigint> {
  return z
    .int()
    .min(least)
    .max(MAX_CENTS)
    .transform((cents) => BigInt(cents) * MICROS_PER_CENT)
}

const timeSchema = z.int().transform(fromUnixSeconds).pipe(z.date())

const merchantTextSchema = z
  .string()
  .nullish()
  .transform((text) => toStorable(text?.trim() ?? '', MAX_MERCHANT_CHARACTERS) || undefined)

const movementSchema = z.object({
  id: stripeIdSchema,
  card: referenceSchema,
  /** The card's, whatever the merchant charged in. */
  currency: z.string(),
  created: timeSchema,
  merchant_data: z.object({
    network_id: merchantTextSchema,
    name: merchantTextSchema,
    category: merchantTextSchema,
    category_code: merchantTextSchema,
    country: merchantTextSchema,
  }),
})

export const transactionSchema = movementSchema.extend({
  type: z.enum(['capture', 'refund']),
  /** Negative where money left the card. */
  amount: centsSchema(-MAX_CENTS),
  authorization: referenceSchema.nullish(),
})

export const authorizationSchema = movementSchema.extend({
  status: z.enum(['pending', 'closed', 'reversed', 'expired']),
  approved: z.boolean(),
  amount: centsSchema(0),
  request_history: z.array(z.object({ approved: z.boolean(), amount: centsSchema(0) })).default([]),
  transactions: z.array(transactionSchema).default([]),
})

/** What a request is not judged by may be missing. */
export const requestSchema = authorizationSchema.omit({ currency: true }).extend({
  created: timeSchema.default(() => new Date()),
  status: authorizationSchema.shape.status.default('pending'),
  pending_request: z.object({
    amount: centsSchema(0),
    currency: z.string(),
    is_amount_controllable: z.boolean().default(false),
  }),
})

export const eventSchema = z
  .object({ id: stripeIdSchema, type: z.string(), livemode: z.boolean(), data: z.object({ object: z.unknown() }) })
  .transform(({ id, type, livemode, data }) => ({
    id,
    type,
    money: livemode ? ('real' as const) : ('test' as const),
    object: data.object,
  }))

export type Movement = Omit<z.output<typeof movementSchema>, 'currency'>
export type Transaction = z.output<typeof transactionSchema>
export type Authorization = z.output<typeof authorizationSchema>
export type AuthorizationRequest = z.output<typeof requestSchema>
export type StripeEvent = z.output<typeof eventSchema>
