import type pg from 'pg'
import { newId } from '@/core/ids'
import type { Database, Queries } from '@/platform/database'
import { type Clock, DATABASE_TIME_MS } from './books/lock'
import { type Sql, sqlOn } from './books/sql'
import { createGroupCommit, type Submit } from './group-commit'
import { createBatchRunner } from './run-batch'
import { runLocked, type Work } from './transaction'

export interface Ledger {
  /** The time that decisions go by. */
  now(): Promise<Date>
  /** An agent's request, committed with whatever else its organization has waiting. */
  submit: Submit
  /** Changes settings under the lock. They are in force on every server once this returns. */
  change<Result>(organizationId: string, work: Work<Result>): Promise<Result>
  /** Records news under the lock, and leaves cached settings in force. */
  record<Result>(organizationId: string, work: Work<Result>): Promise<Result>
  /** Makes an organization and does its first work, all or nothing. */
  open<Result>(organizationName: string, work: Work<Result>): Promise<Result>
  /** Reads without the lock, on the payments' own connections. */
  read: Sql
}

const READ_TIME = { name: 'read-time', text: `SELECT ${DATABASE_TIME_MS} AS result` }

export function createLedger(paymentsPool: pg.Pool, db: Database, clock: Clock): Ledger {
  const read = sqlOn(paymentsPool)
  const now = async (): Promise<Date> => clock(new Date(Number(await read<number>(READ_TIME, []))))
  const transact = <Result>(work: (queries: Queries) => Promise<Result>): Promise<Result> =>
    db.$transaction(work, { maxWait: 5000, timeout: 30_000 })
  const record: Ledger['record'] = (organizationId, work) =>
    transact((queries) => runLocked(queries, organizationId, clock, work))

  return {
    now,
    read,
    record,
    submit: createGroupCommit(createBatchRunner(paymentsPool, clock)),
    change: (organizationId, work) =>
      record(organizationId, (tx) => {
        tx.settingsChanged()
        return work(tx)
      }),
    async open(name, work) {
      const data = { id: newId('organization'), name, createdAt: await now(), ledger: { create: {} } }
      return transact(async (queries) => {
        await queries.organization.create({ data })
        return runLocked(queries, data.id, clock, work)
      })
    },
  }
}
