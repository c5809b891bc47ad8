import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises'
import { SYSTEM } from '@/core/audit'
import type { Question } from '@/ledger/authorize/purchase'
import type { AuditEntry } from '@/ledger/books/audit-chain'
import type { Services } from '@/ledger/services'
import { callWebhook } from './call'
import { toPayload } from './payload'

export const MAX_OBSERVATIONS_PER_ORGANIZATION = 500
/** Answers are written together, so that they seldom take the lock that payments need. */
const WRITE_EVERY_MS = 200
const WOULD_HAVE = { allow: 'allowed', hold: 'held', deny: 'denied' } as const

/** An organization's observations that are not in its audit yet. */
interface Backlog {
  asking: number
  answered: AuditEntry[]
  skipped: number
  written?: Promise<void>
}

const backlogsOf = (services: Services): Map<string, Backlog> => services.once('webhook-backlogs', () => new Map())

/** Asks about a payment that has had its answer, and audits what the service would have done. */
export function observeWebhook(services: Services, question: Question): void {
  const { organizationId } = question.caller
  const backlogs = backlogsOf(services)
  const backlog = backlogs.get(organizationId) ?? { asking: 0, answered: [], skipped: 0 }
  backlogs.set(organizationId, backlog)
  backlog.written ??= writeBacklog(services, organizationId, backlog)
  if (backlog.asking + backlog.answered.length >= MAX_OBSERVATIONS_PER_ORGANIZATION) return void backlog.skipped++
  backlog.asking++
  void ask(services, question)
    .then((entry) => backlog.answered.push(entry))
    .catch((err: unknown) => services.log.error({ err, organizationId }, 'A decision webhook could not be asked'))
    .finally(() => backlog.asking--)
}

/** For a server that is stopping, once it takes no more payments. */
export async function finishObserving(services: Services): Promise<void> {
  await Promise.all([...backlogsOf(services).values()].flatMap(({ written }) => written ?? []))
}

async function ask(services: Services, question: Question): Promise<AuditEntry> {
  // The agent's answer goes out first.
  await nextTurn()
  const payload = toPayload(question)
  const result = await callWebhook(services, question.webhook, payload)
  const { agent, idempotencyKey, payment } = payload.data
  const { amountUsd, money, host, network, payTo } = payment
  const wouldHave = WOULD_HAVE[result.decision ?? 'deny']
  const data = { ...result, wouldHave, idempotencyKey, amountUsd, money, host, network, payTo }
  return { type: 'webhook.observed', actor: SYSTEM, agentId: agent.id, data }
}

async function writeBacklog(services: Services, organizationId: string, backlog: Backlog): Promise<void> {
  do {
    await sleep(WRITE_EVERY_MS)
    const entries = backlog.answered.splice(0)
    if (backlog.skipped > 0)
      entries.push({ type: 'webhook.unobserved', actor: SYSTEM, data: { count: backlog.skipped } })
    backlog.skipped = 0
    if (entries.length === 0) continue
    await services.ledger
      .record(organizationId, (tx) => Promise.resolve(entries.forEach((entry) => tx.audit(entry))))
      .catch((err: unknown) =>
        services.log.error({ err, organizationId, count: entries.length }, "A webhook's answers were not recorded"),
      )
  } while (backlog.asking + backlog.answered.length + backlog.skipped > 0)
  backlogsOf(services).delete(organizationId)
}
