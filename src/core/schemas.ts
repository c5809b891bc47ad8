import { z } from 'zod'
import { parseHostEntry } from './hosts'
import { formatUsd, MAX_MICROS, parseUsd, pointMayGroupThousands, type UsdProblem } from './money'
import { parsePathPrefix } from './paths'
import { isStorable } from './text'

const USD_PROBLEMS: Record<UsdProblem, string> = {
  not_an_amount: 'is not an amount in USD. Write it like 0.25',
  ambiguous: 'could be a decimal comma or a thousands separator. Write it like 1000 or 1.00',
  too_precise: 'is finer than a micro-USD. Use at most 6 decimals',
  too_large: `is above the largest amount, ${formatUsd(MAX_MICROS)} USD`,
}

/** An amount as a person or a program gives it, read as micro-USD. */
export const usdSchema = z
  .union([z.string().max(64), z.number()], {
    error: ({ input }) => (input == null ? 'needs a value' : 'must be an amount in USD, like "0.25"'),
  })
  .transform((value, ctx): bigint => {
    const parsed = parseUsd(String(value))
    if ('micros' in parsed) return parsed.micros
    ctx.addIssue({ code: 'custom', message: `"${value}" ${USD_PROBLEMS[parsed.problem]}` })
    return z.NEVER
  })

/** A count, as a number or as its text. */
export const wholeNumberSchema = z
  .union([z.number(), z.string().trim()])
  .refine(
    (value) => /^\d+(?:\.0*)?$/.test(String(value)) && !pointMayGroupThousands(String(value)),
    'must be a whole number without separators, like 1000',
  )
  .transform(Number)

/** Text that Postgres can store. */
export function textSchema(maxLength: number): z.ZodString {
  return z.string().max(maxLength).refine(isStorable, 'must not contain a NUL or half of a surrogate pair')
}

export const nameSchema = textSchema(80).trim().min(1)

/** An id from a request. Whether it names anything is for the query to say. */
export const idSchema = textSchema(64).min(1)

/** An address, a hash or a signature in an answer. */
export const hexSchema = z.templateLiteral(['0x', z.string()])

export const hostEntrySchema = textSchema(2048).transform((typed, ctx): string => {
  const entry = parseHostEntry(typed)
  if (entry) return entry
  ctx.addIssue({ code: 'custom', message: `"${typed}" is not a host. Write it like api.example.com or *.example.com` })
  return z.NEVER
})

export const exactHostSchema = hostEntrySchema.refine((host) => !host.startsWith('*'), 'must not be a wildcard')

const MAX_PREFIX_CHARACTERS = 256

export const pathPrefixSchema = textSchema(2048).transform((typed, ctx): string => {
  const prefix = parsePathPrefix(typed)
  if (prefix && prefix.length <= MAX_PREFIX_CHARACTERS) return prefix
  const tooLong = `is longer than the limit of ${MAX_PREFIX_CHARACTERS} characters, once it is percent-encoded`
  ctx.addIssue({ code: 'custom', message: prefix ? tooLong : `"${typed}" is not a path. Write it like /v1/data` })
  return z.NEVER
})

/** Every issue on one line, each with the path of its field. */
export function describeIssues(error: z.ZodError): string {
  return error.issues
    .slice(0, 10)
    .map((issue) => (issue.path.length > 0 ? `${z.core.toDotPath(issue.path)}: ${issue.message}` : issue.message))
    .join('; ')
}
