import { z } from 'zod'

export const cardIdSchema = z
  .string()
  .trim()
  .regex(/^ic_\w{1,61}$/, "must be the id of a Stripe Issuing card, like ic_123, and never a card's number")
