import { z } from 'zod'
import { ROLES } from '@/core/roles'
import type { Outputs } from '../api/client'

export type AuditEvent = Outputs['audit']['list']['items'][number]

/** Events are kept for good, in the shape of the version that wrote them, so no field is counted on. */
const maybe = <Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> =>
  schema.optional().catch(undefined)
const text = maybe(z.string())

const dataSchema = z.object({
  amountUsd: text,
  money: z.enum(['real', 'test']).catch('real'),
  host: text,
  address: text,
  payTo: text,
  name: text,
  memberName: text,
  email: text,
  note: text,
  cause: text,
  role: maybe(z.enum(ROLES)),
  policyVersion: maybe(z.number()),
  count: maybe(z.number()),
  reasons: maybe(z.array(z.string())),
  holds: maybe(z.array(z.string())),
  changes: maybe(z.array(z.object({ field: z.string(), from: z.unknown(), to: z.unknown() }))),
})

export function dataOf(event: AuditEvent): z.output<typeof dataSchema> {
  return dataSchema.parse(event.data)
}

const PAGES_BY_ID_PREFIX: Record<string, string> = {
  pay: '/app/payments',
  dec: '/app/payments/denials',
  apr: '/app/approvals',
  agt: '/app/agents',
}

/** The page of what the event is about. */
export function hrefOf({ subjectId, agentId }: AuditEvent): string | undefined {
  const [prefix = ''] = subjectId?.split('_') ?? []
  if (prefix === 'trf') return '/app/payments/transfers'
  if (prefix === 'key') return `/app/agents/${agentId}/keys`
  const page = PAGES_BY_ID_PREFIX[prefix]
  return page && `${page}/${subjectId}`
}
