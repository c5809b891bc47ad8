import { hash } from 'node:crypto'
import type { Actor, AuditType } from '@/core/audit'
import type { Locked } from './sql'
import type { AuditRow } from './tables'

/** No secret and no request body belongs in one. */
export interface AuditEntry {
  type: AuditType
  actor: Actor
  agentId?: string | null
  /** The id of what it is about. */
  subjectId?: string
  /** Plain JSON, with money as decimal strings. */
  data?: object
}

export function hashEvent(previousHash: string, event: Omit<AuditRow, 'hash'>): string {
  const { organizationId, sequence, type, actor, agentId, subjectId, data, createdAt } = event
  const fields = [organizationId, sequence.toString(), type, actor, agentId, subjectId, data, createdAt.getTime()]
  return hash('sha256', previousHash + JSON.stringify(fields))
}

/** The events that one transaction adds to its organization's chain. */
export class AuditChain {
  readonly added: AuditRow[] = []
  sequence: bigint
  head: string

  constructor(private readonly locked: Locked) {
    this.sequence = locked.auditSequence
    this.head = locked.auditHead
  }

  append({ type, actor, agentId, subjectId, data }: AuditEntry): void {
    const event: AuditRow = {
      organizationId: this.locked.organizationId,
      sequence: ++this.sequence,
      type,
      actor,
      agentId: agentId ?? null,
      subjectId: subjectId ?? null,
      data: data ?? {},
      createdAt: this.locked.now,
      hash: '',
    }
    this.head = event.hash = hashEvent(this.head, event)
    this.added.push(event)
  }
}
