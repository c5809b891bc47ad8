import type { AuditType } from '@/core/audit'
import type { MoneyKind } from '@/core/money'
import { DAY_MS, startOf } from '@/core/time'
import { readSharedTransfersByDay } from '@/ledger/usage'
import type { Reader } from '../agents/agent'
import { type BudgetOf, budgetsOf, type BudgetView, readBudgets } from '../agents/budget'
import { readNamesIn } from '../agents/names'
import { type AgentView, readLinks, toAgentView } from '../agents/view'
import { readWaiting, type Waiting } from '../approvals/pending'
import { type EventView, toEventView } from '../audit/view'
import { shareOf } from '../budgets/bar'
import { entitlementsOf } from '../plans/entitlements'
import { noInputSchema, readerProcedure } from '../procedures/builders'
import { type ChainHealth, readChainHealth } from './chain-health'
import { type NearBar, readNearestBars } from './nearest-bars'
import { type DaySpend, readSpendByDay } from './spend-by-day'
import { type AgentTerms, readAgentTerms, totalOf } from './today'
import { countUnexplained, type Unexplained } from './unexplained'

const AGENTS_SHOWN = 20
const EVENTS_SHOWN = 12

// Only what every role may read, which is not the whole audit.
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

export const get = readerProcedure.input(noInputSchema).query(async ({ ctx }): Promise<OverviewView> => {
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
