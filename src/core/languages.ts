import { z } from 'zod'

export const languageSchema = z.enum(['en', 'es'])
export type Language = z.output<typeof languageSchema>
