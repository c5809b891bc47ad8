import type { Scope } from '../agents/agent'
import { countPendingMandates } from '../mandates/counts'
import { noInputSchema, readerProcedure } from '../procedures/builders'

export interface Waiting {
  /** Held payments and pending mandates together. */
  count: number
  payments: number
  mandates: number
  /** How many groups the payments form. The dashboard decides a group with one answer. */
  places: number
}

/** The queue's limits keep these few. In SQL, since only a literal status leads Postgres to their partial index. */
export function readPending({ db, organizationId }: Scope, now: Date): Promise<{ id: string; place: string }[]> {
  return db.$queryRaw`SELECT id, group_key AS place FROM approvals
    WHERE organization_id = ${organizationId} AND status = 'pending' AND payment_id IS NULL AND expires_at > ${now}`
}

export async function readWaiting(scope: Scope, now: Date): Promise<Waiting> {
  const [pending, mandates] = await Promise.all([readPending(scope, now), countPendingMandates(scope, now)])
  const places = new Set(pending.map(({ place }) => place)).size
  return { count: pending.length + mandates, payments: pending.length, mandates, places }
}

export const pendingCount = readerProcedure
  .input(noInputSchema)
  .query(async ({ ctx }) => readWaiting(ctx, await ctx.ledger.now()))
