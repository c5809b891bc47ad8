import { z } from 'zod'

const plainText = (max: number): z.ZodType =>
  z.strictObject({ type: z.literal('plain_text'), text: z.string().min(1).max(max), emoji: z.boolean().optional() })
const anyText = (max: number): z.ZodType =>
  plainText(max).or(
    z.strictObject({ type: z.literal('mrkdwn'), text: z.string().min(1).max(max), verbatim: z.boolean().optional() }),
  )

const buttonSchema = z.strictObject({
  type: z.literal('button'),
  text: plainText(75),
  url: z.url().max(3000).optional(),
  style: z.enum(['primary', 'danger']).optional(),
})

const blockSchema = z.union([
  z.strictObject({ type: z.literal('header'), text: plainText(150) }),
  z
    .strictObject({
      type: z.literal('section'),
      text: anyText(3000).optional(),
      fields: z.array(anyText(2000)).min(1).max(10).optional(),
    })
    .refine(({ text, fields }) => text ?? fields),
  z.strictObject({ type: z.literal('context'), elements: z.array(anyText(3000)).min(1).max(10) }),
  z.strictObject({ type: z.literal('actions'), elements: z.array(buttonSchema).min(1).max(25) }),
  z.strictObject({ type: z.literal('divider') }),
])

const payloadSchema = z.object({ text: z.string().optional(), blocks: z.array(z.unknown()).optional() })

/** Slack's word for what is wrong with a message, by its published limits. */
export function refusalOf(payload: unknown): string | undefined {
  const parsed = payloadSchema.safeParse(payload)
  if (!parsed.success) return 'invalid_payload'
  const { text, blocks = [] } = parsed.data
  if (!text && blocks.length === 0) return 'no_text'
  return z.array(blockSchema).max(50).safeParse(blocks).success ? undefined : 'invalid_blocks'
}
