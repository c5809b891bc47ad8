import { z } from 'zod'

/** The secret part of a set-up or invitation link. */
export const tokenSchema = z.string().trim().max(200)
