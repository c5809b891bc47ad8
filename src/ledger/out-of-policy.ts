import { type NetworkId, NETWORKS, type Token } from '@/chains/networks'
import { type Actor, type AuditType, INDEXER } from '@/core/audit'
import { fault, notFound } from '@/core/errors'
import { newId } from '@/core/ids'
import { formatUsd, MAX_MICROS } from '@/core/money'
import type { Agent, Transfer } from '@/generated/prisma/client'
import type { Facts } from '@/policy/spend'
import type { Books } from './books/books'
import { paymentNeed } from './books/needs'
import { auditPayment } from './budget'
import type { LedgerTx } from './ledger'
import { isUnseen, unapprovedOf } from './payment'
import { alertOnBudgets, countersOf, loadCountersOf, type Spent } from './spent'

// Money that moved without our approval: it counts as spend, people are told, and its agents may be frozen.

/** Money that left a wallet without an authorization of ours. */
export interface ForeignTransfer {
  /** The token's address, in lower case. By default the network's first. */
  asset?: string
  payTo: string
  amountMicros: bigint
  transaction: string
  logIndex: number
  reference?: string
  blockNumber: bigint
  blockTime: Date
}

interface Source {
  network: NetworkId
  address: string
}

/** Stores the transfers that are not yet recorded, and returns them. */
function addTransfers(
  { db, organizationId, now }: LedgerTx,
  { network, address: walletAddress }: Source,
  transfers: ForeignTransfer[],
  shared: Partial<Pick<Transfer, 'agentId' | 'teamId' | 'memberId' | 'expectedAt'>>,
): Promise<Transfer[]> {
  const data = transfers.map(({ blockTime, amountMicros, ...transfer }) => ({
    ...transfer,
    ...shared,
    id: newId('transfer'),
    organizationId,
    network,
    asset: transfer.asset ?? (NETWORKS[network].tokens[0] as Token).address,
    money: NETWORKS[network].money,
    walletAddress,
    amountMicros: amountMicros < MAX_MICROS ? amountMicros : MAX_MICROS,
    // Never date spend in the future, where it would not count against the current budget.
    spentAt: blockTime < now ? blockTime : now,
    createdAt: now,
  }))
  return db.transfer.createManyAndReturn({ data, skipDuplicates: true })
}

/** Books transfers that were announced beforehand. They are no agent's spend, and freeze nobody. */
export async function recordWithdrawals(tx: LedgerTx, wallet: Source, transfers: ForeignTransfer[]): Promise<void> {
  if (transfers.length === 0) return
  for (const transfer of await addTransfers(tx, wallet, transfers, { expectedAt: tx.now }))
    auditTransfer(tx, 'transfer.withdrawn', INDEXER, transfer)
}

/** Books those that are not in the books yet, as spend of the wallet's agent. */
export async function recordTransfers(tx: LedgerTx, wallet: Source, transfers: ForeignTransfer[]): Promise<void> {
  if (transfers.length === 0) return
  const agents = await findOwners(tx, wallet.address)
  const owner = soleOwner(agents)
  const added = await addTransfers(tx, wallet, transfers, {
    agentId: owner?.id,
    teamId: owner?.teamId,
    memberId: owner?.memberId,
  })
  await loadCountersOf(tx.books, added.map(spentByTransfer))
  if (owner) await tx.books.settings.loadAgents([owner.id])
  for (const transfer of added) {
    tx.books.counters.raise(countersOf(tx.books, spentByTransfer(transfer)), transfer.amountMicros)
    auditTransfer(tx, 'payment.out_of_policy', INDEXER, transfer)
    tx.books.notify(transfer.id, { kind: 'transfer', transferId: transfer.id })
    alertOnBudgets(tx.books, spentByTransfer(transfer))
  }
  if (added[0]) await freezeForOutOfPolicy(tx, agents, INDEXER, { transferId: added[0].id })
}

/** The transfer stays listed, and no longer counts as spend. */
export async function markTransferExpected(tx: LedgerTx, actor: Actor, id: string): Promise<Transfer> {
  const transfer = await tx.db.transfer.findFirst({ where: { id, organizationId: tx.organizationId } })
  if (!transfer) throw notFound('transfer')
  if (transfer.expectedAt) return transfer
  await stopCounting(tx, [transfer])
  auditTransfer(tx, 'transfer.marked_expected', actor, transfer)
  return tx.db.transfer.update({ where: { id }, data: { expectedAt: tx.now } })
}

/** Takes transfers out of the books. An agent that one of them froze stays frozen until a person has looked. */
export async function undoTransfers(tx: LedgerTx, transfers: Transfer[], cause: 'reorg' | 'ours'): Promise<void> {
  if (transfers.length === 0) return
  await stopCounting(tx, transfers)
  for (const transfer of transfers) auditTransfer(tx, 'transfer.reverted', INDEXER, transfer, { cause })
  await tx.db.transfer.deleteMany({ where: { id: { in: transfers.map(({ id }) => id) } } })
}

/** The agents that use the wallet, or else the last that did, since transfers are indexed after a delay. */
async function findOwners({ db, organizationId }: LedgerTx, walletAddress: string): Promise<Agent[]> {
  const agents = await db.agent.findMany({ where: { organizationId, walletAddress } })
  if (agents.length > 0) return agents
  const [last] = await db.$queryRaw<{ id: string }[]>`
    SELECT agent_id AS id FROM audit_events
    WHERE organization_id = ${organizationId} AND type IN ('agent.wallet_registered', 'agent.wallet_awaited')
      AND data->>'was' = ${walletAddress}
    ORDER BY sequence DESC LIMIT 1`
  return last ? db.agent.findMany({ where: { id: last.id } }) : []
}

/** The wallet's only agent, if it has just one. Archived agents count only if there is no live one. */
function soleOwner(agents: Agent[]): Agent | undefined {
  const live = agents.filter((agent) => !agent.archivedAt)
  const [owner, another] = live.length > 0 ? live : agents
  return another ? undefined : owner
}

async function stopCounting({ books }: LedgerTx, transfers: Transfer[]): Promise<void> {
  const counted = transfers.filter(({ expectedAt }) => !expectedAt)
  await loadCountersOf(books, counted.map(spentByTransfer))
  for (const transfer of counted)
    books.counters.raise(countersOf(books, spentByTransfer(transfer)), -transfer.amountMicros, -1)
}

function auditTransfer(tx: LedgerTx, type: AuditType, actor: Actor, transfer: Transfer, more?: object): void {
  const { id, agentId, money, network, walletAddress, payTo, transaction } = transfer
  const terms = { amountUsd: formatUsd(transfer.amountMicros), money, network, walletAddress, payTo, transaction }
  const data = { transferId: id, ...terms, blockNumber: transfer.blockNumber.toString(), ...more }
  tx.audit({ type, actor, agentId, subjectId: id, data })
}

export function spentByTransfer(transfer: Transfer): Spent {
  const facts: Facts = {
    agentId: transfer.agentId ?? undefined,
    teamId: transfer.teamId ?? undefined,
    memberId: transfer.memberId ?? undefined,
    money: transfer.money,
    judgeMicros: transfer.amountMicros,
    asset: transfer.asset,
    payees: [transfer.payTo],
  }
  return { facts, at: transfer.spentAt }
}

/**
 * Freezes the agents of a wallet or a card from which money moved without our approval. If one of them is set to freeze,
 * all are frozen: whoever has the key of a shared wallet can spend what any of them leaves in it.
 */
export async function freezeForOutOfPolicy(
  tx: LedgerTx,
  owners: Agent[],
  actor: Actor,
  evidence: { transferId: string } | { intentId: string },
): Promise<void> {
  const live = owners.filter((agent) => !agent.archivedAt)
  const active = live.filter((agent) => !agent.frozenAt)
  if (active.length === 0 || !live.some((agent) => agent.freezeOnOutOfPolicy)) return
  await tx.db.agent.updateMany({ where: { id: { in: active.map(({ id }) => id) } }, data: { frozenAt: tx.now } })
  tx.settingsChanged()
  for (const { id, name } of active) {
    const data = { name, cause: 'out_of_policy', ...evidence }
    tx.audit({ type: 'agent.frozen', actor, agentId: id, subjectId: id, data })
  }
}

/** Marks a payment's unapproved amount as seen. It still counts as spend, and any increase is unseen again. */
export async function markPaymentSeen(books: Books, actor: Actor, id: string): Promise<void> {
  await books.load([paymentNeed({ id })])
  const payment = books.payments.get(id)
  if (!payment) throw notFound('payment')
  const unapprovedMicros = unapprovedOf(payment)
  if (!unapprovedMicros) throw fault('conflict', 'payment_approved', 'No part of this payment moved without approval.')
  if (!isUnseen(payment)) return
  books.payments.update(payment, { flags: { ...payment.flags, seenMicros: `${unapprovedMicros}` } })
  auditPayment(books, 'payment.marked_seen', actor, payment, { unapprovedUsd: formatUsd(unapprovedMicros) })
}
