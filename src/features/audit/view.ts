import type { Actor, AuditType } from '@/core/audit'
import type { AuditEvent } from '@/generated/prisma/client'
import type { AgentNames } from '../agents/names'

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

export function toEventView(event: AuditEvent, nameOf: AgentNames): EventView {
  return {
    sequence: event.sequence.toString(),
    type: event.type as AuditType,
    actor: event.actor as Actor,
    agentId: event.agentId,
    agentName: event.agentId && nameOf(event.agentId),
    subjectId: event.subjectId,
    data: event.data as Record<string, unknown>,
    createdAt: event.createdAt.toISOString(),
    hash: event.hash,
  }
}
