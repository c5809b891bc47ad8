import { z } from 'zod'
import { isSecureUrl } from './hosts'
import { MAX_CONTEXT_CHARACTERS, MAX_CONTEXT_ENTRIES, MAX_URL_BYTES } from './limits'
import { MICROS_PER_CENT } from './money'
import { textSchema, usdSchema } from './schemas'

// The fields of a paid request, which the agent's client and the server check alike.

/** A gateway sends its own key in this header, beside the agent's in `Authorization`. */
export const GATEWAY_KEY_HEADER = 'budgetbrake-gateway-key'

export const urlSchema = z.string().transform((text, ctx): URL => {
  const refuse = (message: string): never => {
    ctx.addIssue({ code: 'custom', message })
    return z.NEVER
  }
  const url = URL.parse(text)
  if (!url) return refuse('must be a whole URL, such as https://api.example.com/data')
  if (url.href.length > MAX_URL_BYTES) return refuse(`is longer than the limit of ${MAX_URL_BYTES / 1024} KB`)
  if (url.hostname.length > 254) return refuse('has a host name longer than DNS allows')
  if (!isSecureUrl(url)) return refuse('must be https, except to loopback')
  if (url.username || url.password) return refuse('must not hold a user name or password')
  if (url.hash) url.hash = ''
  return url
})

export const httpMethodSchema = z
  .string()
  .trim()
  .toUpperCase()
  .pipe(z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS']))

export const idempotencyKeySchema = textSchema(255).min(1)

export const contextSchema = z
  .record(textSchema(MAX_CONTEXT_CHARACTERS), textSchema(MAX_CONTEXT_CHARACTERS), {
    error: ({ code }) => (code === 'invalid_type' ? 'must be an object of texts, like {"task": "…"}' : undefined),
  })
  .refine(
    (context) => Object.keys(context).length <= MAX_CONTEXT_ENTRIES,
    `has more than the limit of ${MAX_CONTEXT_ENTRIES} entries`,
  )

const stripeIdSchema = (prefix: RegExp, example: string): z.ZodString =>
  z.string().trim().max(255).regex(prefix, `must be a Stripe id, like ${example}`)

export const REFUND_FIELDS = {
  charge: stripeIdSchema(/^(?:ch|py)_\w+$/, 'ch_3Nk…')
    .optional()
    .describe('The charge to refund. Give this or paymentIntent'),
  paymentIntent: stripeIdSchema(/^pi_\w+$/, 'pi_3Nk…')
    .optional()
    .describe('The PaymentIntent whose charge to refund'),
  amountUsd: usdSchema
    .refine((micros) => micros > 0n && micros % MICROS_PER_CENT === 0n, 'must be a whole number of cents, above zero')
    .optional()
    .describe('In dollars, such as "12.50". Left out, all that is left to refund'),
  reason: z.enum(['duplicate', 'requested_by_customer']).optional(),
  context: contextSchema.optional().describe('Why you are refunding, for the people who review payments'),
  payAgain: z.boolean().default(false).describe('Refund anew although an earlier attempt may have been made'),
}

export const NAMES_ONE_CHARGE = z.refine<{ charge?: string; paymentIntent?: string }>(
  ({ charge, paymentIntent }) => (charge === undefined) !== (paymentIntent === undefined),
  'Give either charge or paymentIntent',
)
