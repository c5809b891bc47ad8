import type { Actor } from '@/core/audit'
import type { Method } from '@/core/methods'
import { formatUsd, leftUnder, type MoneyKind } from '@/core/money'
import type { Mandate, MandateStatus } from '@/generated/prisma/client'
import { mandateStatusAt } from '@/ledger/mandates'
import type { Scope } from '../agents/agent'
import { type AgentNames, readNamesIn } from '../agents/names'
import { isoOrNull } from '../procedures/view'

/** What a mandate allows and how much of that is used, which its agent and people see alike. */
export interface MandateFigures {
  money: MoneyKind
  maxUsd: string
  spentUsd: string
  remainingUsd: string
  maxPayments: number | null
  usedPayments: number
  durationMinutes: number
}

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

export interface MandateView extends MandateFigures {
  id: string
  agentId: string
  agentName: string
  /** The key that asked for it. */
  keyId: string
  status: MandateStatus
  /** The agent's own words, unverified like its context. */
  purpose: string
  context: Record<string, string>
  methods: Method[]
  /** An empty filter lets everything through. */
  hosts: string[]
  merchantCategories: string[]
  merchantCountries: string[]
  recipients: string[]
  decidedBy: Actor | null
  decidedAt: string | null
  note: string | null
  createdAt: string
  /** Until when it waits or, once approved, is in force. */
  expiresAt: string
}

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
