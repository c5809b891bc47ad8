import type { Actor, AuditType } from '@/core/audit'
import type { AuditEvent } from '@/generated/prisma/client'
import type { RuleNote } from '@/ledger/authorize/decisions'
import type { AgentNames } from '../agents/names'
import type { TeamVisibility } from '../procedures/tenant'

export interface EventView {
  /** Its place in the organization's chain, from 1. */
  sequence: string
  type: AuditType
  actor: Actor
  agentId: string | null
  agentName: string | null
  subjectId: string | null
  data: Record<string, unknown>
  createdAt: string
  hash: string
}

/** An event does not say whose a team rule was, so those who see only some teams are shown none. */
function dataFor({ visibleTeamIds }: TeamVisibility, event: AuditEvent): EventView['data'] {
  const data = event.data as { rules?: Pick<RuleNote, 'scope'>[] }
  if (!visibleTeamIds || !data.rules) return data
  return { ...data, rules: data.rules.filter(({ scope }) => scope !== 'team') }
}

export function toEventView(event: AuditEvent, nameOf: AgentNames, visibility: TeamVisibility): EventView {
  return {
    sequence: event.sequence.toString(),
    type: event.type as AuditType,
    actor: event.actor as Actor,
    agentId: event.agentId,
    agentName: event.agentId && nameOf(event.agentId),
    subjectId: event.subjectId,
    data: dataFor(visibility, event),
    createdAt: event.createdAt.toISOString(),
    hash: event.hash,
  }
}
