import type { AuditType } from '@/core/audit'
import type { MoneyKind } from '@/core/money'
import { addMs, DAY_MS, MINUTE_MS, startOf } from '@/core/time'
import { readSharedTransfersByDay } from '@/ledger/usage'
import { UNKNOWN_REFUND_MINUTES } from '@/rails/refund/rail'
import type { Reader, Scope } from '../agents/agent'
import { type BudgetOf, budgetsOf, type BudgetView, readBudgets } from '../agents/budget'
import { readNamesIn } from '../agents/names'
import { type AgentView, readLinks, toAgentView } from '../agents/view'
import { readWaiting, type Waiting } from '../approvals/pending'
import { type EventView, toEventView } from '../audit/view'
import { shareOf } from '../budgets/bar'
import { UNKNOWN_REFUNDS, UNSEEN_SQL } from '../payments/find-payments'
import { entitlementsOf } from '../plans/entitlements'
import { noInputSchema, readerProcedure } from '../procedures/builders'
import { router } from '../procedures/trpc'
import { type ChainHealth, readChainHealth } from './chain-health'
import { type NearBar, readNearestBars } from './nearest-bars'
import { type AgentTerms, type DaySpend, readAgentTerms, readSpendByDay, totalOf } from './spend'

const MOST_COUNTED = 100

/** What an admin should look at. Each count stops at 100. */
export interface Unexplained {
  /** Out-of-policy transfers that nobody has marked as expected. */
  unexplainedTransfers: number
  /** Card payments that moved money without approval, and that nobody has marked as seen. */
  unapprovedPayments: number
  /** Refunds that Stripe has not shown for some minutes. */
  unknownRefunds: number
}

async function countUnexplained({ db, organizationId }: Scope, now: Date): Promise<Unexplained> {
  const take = MOST_COUNTED
  const createdAt = { lte: addMs(now, -UNKNOWN_REFUND_MINUTES * MINUTE_MS) }
  const [unexplainedTransfers, unapproved, unknownRefunds] = await Promise.all([
    db.transfer.count({ where: { organizationId, expectedAt: null }, take }),
    db.$queryRawUnsafe<unknown[]>(
      `SELECT id FROM payments WHERE organization_id = $1 AND ${UNSEEN_SQL} LIMIT ${take}`,
      organizationId,
    ),
    db.payment.count({ where: { organizationId, ...UNKNOWN_REFUNDS, createdAt }, take }),
  ])
  return { unexplainedTransfers, unapprovedPayments: unapproved.length, unknownRefunds }
}

const AGENTS_SHOWN = 20
const EVENTS_SHOWN = 12

// The audit events that every role may read. The full audit needs the auditor role.
const ACTIVITY_TYPES: AuditType[] = [
  'payment.authorized',
  'payment.denied',
  'payment.held',
  'payment.settled',
  'payment.failed',
  'payment.expired',
  'payment.out_of_policy',
  'approval.approved',
  'approval.denied',
  'approval.expired',
  'mandate.requested',
  'mandate.approved',
  'mandate.rejected',
  'mandate.revoked',
  'mandate.exhausted',
  'mandate.expired',
  'agent.frozen',
  'agent.unfrozen',
]

export interface OverviewView extends Unexplained {
  waiting: Waiting
  today: Record<MoneyKind, BudgetView | null>
  /** Of all the caps that the reader may see, those nearest their limit. */
  bars: NearBar[]
  /** Those nearest to their caps. */
  agents: AgentView[]
  /** Of all that are not archived. */
  agentCount: number
  /** Whether any payment of the organization has ever gone through. */
  hasPaid: boolean
  spendByDay: DaySpend[]
  activity: EventView[]
  chains: ChainHealth[]
}

async function readActivity(reader: Reader, auditFrom: Date | null): Promise<EventView[]> {
  const events = await reader.db.auditEvent.findMany({
    where: { organizationId: reader.organizationId, type: { in: ACTIVITY_TYPES } },
    orderBy: { sequence: 'desc' },
    take: EVENTS_SHOWN,
  })
  const nameOf = await readNamesIn(reader, events)
  const shown = events.filter(({ createdAt }) => !auditFrom || createdAt >= auditFrom)
  return shown.map((event) => toEventView(event, nameOf, reader))
}

/** A card payment has gone through once it is approved, though it may settle days later. */
async function readHasPaid({ db, organizationId }: Reader): Promise<boolean> {
  const first = await db.payment.findFirst({
    where: { organizationId, OR: [{ status: 'settled' }, { method: 'stripe.card' }] },
    orderBy: { createdAt: 'asc' },
    select: { id: true },
  })
  return first !== null
}

function nearestTheirCaps(agents: AgentTerms[], budgetOf: BudgetOf): string[] {
  return agents
    .map((agent) => {
      const [{ spentMicros, capMicros }] = budgetsOf(budgetOf, agent.id, agent)
      return { agent, share: spentMicros > 0n ? shareOf(spentMicros, capMicros) : 0 }
    })
    .sort((one, other) => other.share - one.share)
    .slice(0, AGENTS_SHOWN)
    .map(({ agent }) => agent.id)
}

const get = readerProcedure.input(noInputSchema).query(async ({ ctx }): Promise<OverviewView> => {
  const [now, { auditFrom }, agents] = await Promise.all([
    ctx.ledger.now(),
    entitlementsOf(ctx.services, ctx.organizationId),
    readAgentTerms(ctx),
  ])
  const agentIds = agents.map(({ id }) => id)
  const [waiting, unexplained, budgetOf, shared, spendByDay, activity, chains, bars, hasPaid] = await Promise.all([
    readWaiting(ctx, now),
    countUnexplained(ctx, now),
    readBudgets(ctx, agentIds, now),
    readSharedTransfersByDay(ctx.db, ctx.organizationId, startOf(now, DAY_MS)),
    readSpendByDay(ctx, now),
    readActivity(ctx, auditFrom),
    readChainHealth(ctx, now),
    readNearestBars(ctx, now),
    readHasPaid(ctx),
  ])
  const live = agents.filter(({ isArchived }) => !isArchived)
  const shownIds = nearestTheirCaps(live, budgetOf)
  const shown = await ctx.db.agent.findMany({ where: { id: { in: shownIds } } })
  shown.sort((one, other) => shownIds.indexOf(one.id) - shownIds.indexOf(other.id))
  const linksOf = await readLinks(ctx, shown)
  return {
    waiting,
    ...unexplained,
    today: {
      real: totalOf(agents, budgetOf, shared, 'real', now),
      test: totalOf(agents, budgetOf, shared, 'test', now),
    },
    bars,
    agents: shown.map((agent) => toAgentView(agent, linksOf(agent), budgetOf, now)),
    agentCount: live.length,
    hasPaid,
    spendByDay,
    activity,
    chains,
  }
})

export const overviewRouter = router({ get })
