import { formatUsd } from '@/core/money'
import { findNetwork, NETWORKS } from '@/core/networks'
import type { Payment, Transfer } from '@/generated/prisma/client'
import type { BudgetAlert } from '@/ledger/notices/notice'
import type { ChainOutage } from '../chain-outages'
import { type Fact, formatTime, type Message, toFacts } from './message'
import { markMoney, readName, type Writer } from './writer'

export async function writeBudget(writer: Writer, alert: BudgetAlert): Promise<Message | undefined> {
  const { words, now } = writer
  const { scope, scopeId, rule, limitUsd, limitPayments } = alert
  const resetsAt = new Date(alert.resetsAt)
  if (resetsAt <= now) return undefined
  const paths = { agent: `/app/agents/${scopeId}`, team: `/app/teams/${scopeId}`, member: '/app', org: '/app' }
  return {
    headline: markMoney(writer, alert.money, words.budget[alert.percent]),
    facts: toFacts(words, {
      organization: writer.organizationName,
      ...(scope !== 'org' && { [scope]: await readName(writer, scopeId) }),
      rule: rule?.name,
      countedFor: rule && ((await readName(writer, rule.bucket)) ?? rule.bucket),
      window: words.windows[alert.window],
      used: limitUsd && words.of(`$${alert.usedUsd}`, `$${limitUsd}`),
      payments: limitPayments && words.of(alert.usedPayments, limitPayments),
      resets: formatTime(resetsAt),
    }),
    links: [{ label: words.open, path: paths[scope] }],
  }
}

async function factsOfMovement(writer: Writer, moved: Payment | Transfer): Promise<Fact[]> {
  return toFacts(writer.words, {
    organization: writer.organizationName,
    agent: await readName(writer, moved.agentId),
    wallet: moved.walletAddress,
    recipient: moved.payTo,
    network: findNetwork(moved.network)?.name,
    transaction: moved.transaction,
  })
}

export async function writeTransfer(writer: Writer, id: string): Promise<Message | undefined> {
  const { db, words } = writer
  const transfer = await db.transfer.findFirst({ where: { id, expectedAt: null } })
  if (!transfer) return undefined
  return {
    headline: markMoney(writer, transfer.money, words.transfer(`$${formatUsd(transfer.amountMicros)}`)),
    facts: await factsOfMovement(writer, transfer),
    links: [{ label: words.open, path: '/app/payments/transfers' }],
  }
}

export async function writeLateSettlement(writer: Writer, id: string): Promise<Message> {
  const { db, words } = writer
  const payment = await db.payment.findUniqueOrThrow({ where: { id } })
  return {
    headline: markMoney(writer, payment.money, words.lateSettlement(`$${formatUsd(payment.amountMicros)}`)),
    facts: await factsOfMovement(writer, payment),
    links: [{ label: words.open, path: `/app/payments/${id}` }],
  }
}

export async function writeChainOutage(writer: Writer, outage: ChainOutage): Promise<Message | undefined> {
  const { db, words } = writer
  const status = await db.chainStatus.findUnique({ where: { network: outage.network } })
  if ((status?.caughtUpAt?.toISOString() ?? null) !== outage.lastReadAt) return undefined
  const { name, money } = NETWORKS[outage.network]
  return {
    headline: markMoney(writer, money, words.chain(name)),
    facts: toFacts(words, {
      organization: writer.organizationName,
      lastRead: status?.caughtUpAt && formatTime(status.caughtUpAt),
    }),
    links: [{ label: words.open, path: '/app' }],
  }
}
