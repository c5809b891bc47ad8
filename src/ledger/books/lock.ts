import pg from 'pg'

/** Gives the ledger's time from Postgres's. */
export type Clock = (databaseTime: Date) => Date

/** The organization's ledger row, as read once its lock is held. */
export interface Locked {
  organizationId: string
  settingsVersion: string
  auditSequence: bigint
  auditHead: string
  now: Date
}

export interface LockRow {
  version: string
  sequence: string
  head: string
  time: string
}

export const DATABASE_TIME_MS = 'floor(extract(epoch FROM clock_timestamp()) * 1000)::text'

/** It takes no parameter, so that it can travel with `BEGIN`. The outer query reads the clock after the wait. */
export function lockStatement(organizationId: string): string {
  return `SELECT settings_version::text AS version, audit_sequence::text AS sequence, audit_head AS head, ${DATABASE_TIME_MS} AS time
    FROM (SELECT * FROM ledgers WHERE organization_id = ${pg.escapeLiteral(organizationId)} FOR UPDATE) AS locked`
}

export function toLocked(organizationId: string, [row]: LockRow[], clock: Clock): Locked {
  if (!row) throw new Error(`Organization ${organizationId} has no ledger`)
  return {
    organizationId,
    settingsVersion: row.version,
    auditSequence: BigInt(row.sequence),
    auditHead: row.head,
    now: clock(new Date(Number(row.time))),
  }
}
