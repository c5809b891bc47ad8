import { z } from 'zod'

// Shapes for a model to read. Their values are for the server to check.

export const textsSchema = (description: string): z.ZodArray<z.ZodString> => z.array(z.string()).describe(description)
export const amountSchema = z.union([z.string(), z.number()])
export const methodsSchema = z.array(z.enum(['x402.exact', 'stripe.card', 'stripe.refund', 'mpp.tempo']))
