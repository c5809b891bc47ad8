import { z } from 'zod'
import { type Actor, actorSchema } from '@/core/audit'
import { type Method, METHODS } from '@/core/methods'
import { formatUsd, leftUnder, MONEY_KINDS } from '@/core/money'
import { type Mandate, MandateStatus } from '@/generated/prisma/client'
import { mandateStatusAt } from '@/ledger/mandates'
import type { Scope } from '../agents/agent'
import { type AgentNames, readNamesIn } from '../agents/names'
import { isoOrNull } from '../procedures/view'

/** What a mandate allows and how much of that is used. Its agent and people are shown the same figures. */
export const mandateFiguresSchema = z.object({
  money: z.enum(MONEY_KINDS),
  maxUsd: z.string(),
  spentUsd: z.string(),
  remainingUsd: z.string(),
  maxPayments: z.int().nullable(),
  usedPayments: z.int(),
  durationMinutes: z.int(),
})
export type MandateFigures = z.infer<typeof mandateFiguresSchema>

export function figuresOf(mandate: Mandate): MandateFigures {
  return {
    money: mandate.money,
    maxUsd: formatUsd(mandate.maxMicros),
    spentUsd: formatUsd(mandate.spentMicros),
    remainingUsd: formatUsd(leftUnder(mandate.maxMicros, mandate.spentMicros)),
    maxPayments: mandate.maxPayments,
    usedPayments: mandate.usedPayments,
    durationMinutes: mandate.durationMinutes,
  }
}

const filterSchema = z.array(z.string()).describe('An empty filter lets everything through')

export const mandateViewSchema = mandateFiguresSchema.extend({
  id: z.string(),
  agentId: z.string(),
  agentName: z.string(),
  keyId: z.string().describe('The key that asked for the mandate'),
  status: z.enum(MandateStatus),
  purpose: z.string().describe("The agent's own words, and unverified, like `context`"),
  context: z.record(z.string(), z.string()),
  methods: z.array(z.enum(METHODS)),
  hosts: filterSchema,
  merchantCategories: filterSchema,
  merchantCountries: filterSchema,
  recipients: filterSchema,
  decidedBy: actorSchema.nullable(),
  decidedAt: z.string().nullable(),
  note: z.string().nullable(),
  createdAt: z.string(),
  expiresAt: z.string().describe('When the request lapses or, once approved, when the mandate ends'),
})
export type MandateView = z.infer<typeof mandateViewSchema>

export function toMandateView(mandate: Mandate, nameOf: AgentNames, now: Date): MandateView {
  return {
    id: mandate.id,
    agentId: mandate.agentId,
    agentName: nameOf(mandate.agentId),
    keyId: mandate.keyId,
    status: mandateStatusAt(mandate, now),
    ...figuresOf(mandate),
    purpose: mandate.purpose,
    context: mandate.context as Record<string, string>,
    methods: mandate.methods as Method[],
    hosts: mandate.hosts,
    merchantCategories: mandate.merchantCategories,
    merchantCountries: mandate.merchantCountries,
    recipients: mandate.recipients,
    decidedBy: mandate.decidedBy as Actor | null,
    decidedAt: isoOrNull(mandate.decidedAt),
    note: mandate.note,
    createdAt: mandate.createdAt.toISOString(),
    expiresAt: mandate.expiresAt.toISOString(),
  }
}

export async function readMandateView(scope: Scope, mandate: Mandate, now: Date): Promise<MandateView> {
  return toMandateView(mandate, await readNamesIn(scope, [mandate]), now)
}
