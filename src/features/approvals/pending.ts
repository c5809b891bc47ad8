import type { Scope } from '../agents/agent'
import { readerProcedure } from '../procedures/builders'

export interface Waiting {
  count: number
  /** How many answers it takes to approve them all. */
  places: number
}

/** The queue's limits keep these few. In SQL, since only a literal status leads Postgres to their partial index. */
export function readPending({ db, organizationId }: Scope, now: Date): Promise<{ id: string; place: string }[]> {
  return db.$queryRaw`SELECT id, place FROM approvals
    WHERE organization_id = ${organizationId} AND status = 'pending' AND payment_id IS NULL AND expires_at > ${now}`
}

export async function readWaiting(scope: Scope, now: Date): Promise<Waiting> {
  const pending = await readPending(scope, now)
  return { count: pending.length, places: new Set(pending.map(({ place }) => place)).size }
}

export const pendingCount = readerProcedure.query(async ({ ctx }) => readWaiting(ctx, await ctx.ledger.now()))
