import { actorOf } from '@/core/caller'
import { fault, isFault } from '@/core/errors'
import { addMs, DAY_MS, MINUTE_MS } from '@/core/time'
import { toRule } from '@/ledger/books/settings'
import { busy, unknownKey } from '@/ledger/command'
import { withPrecount } from '@/ledger/limits/count-limit'
import type { Queries } from '@/platform/database'
import { CHAT_RULE_PREFIX, type Holder, MAX_CHAT_RULES, type RuleDraft } from '@/policy/rules/rule'
import { ruleDefinitionSchema, toRuleDefinition } from '@/policy/rules/schema'
import { createRule } from '../rules/change-rules'
import { proposeRuleSchema } from './inputs'
import { agentProcedure } from './procedures'

// Adding a rule stores a new version of all the agent's rules. Rules can expire in a minute, so a day's are limited.
const MAX_CHAT_RULES_PER_DAY = 200
const MAX_RULE_SET_BYTES_PER_DAY = 2_000_000

async function requireStorage(db: Queries, agentId: string, now: Date): Promise<void> {
  const [stored] = await db.$queryRaw<{ count: number; bytes: number }[]>`
    SELECT count(*)::int AS count, coalesce(sum(pg_column_size(rules)), 0)::float8 AS bytes
    FROM (SELECT * FROM rule_set_versions WHERE scope_id = ${agentId}
      ORDER BY version DESC LIMIT ${5 * MAX_CHAT_RULES_PER_DAY}) latest
    WHERE created_at > ${addMs(now, -DAY_MS)} AND actor->>'type' = 'agent'`
  if (stored && stored.count < MAX_CHAT_RULES_PER_DAY && stored.bytes < MAX_RULE_SET_BYTES_PER_DAY) return
  const limit = `${MAX_CHAT_RULES_PER_DAY} rules or ${MAX_RULE_SET_BYTES_PER_DAY / 1e6} MB of rule history`
  throw fault('conflict', 'too_many_rules', `This agent has added ${limit} in 24 hours, which is the limit.`)
}

/** A name that no live chat rule of the agent has, since a new one must never replace another. */
async function findFreeName(db: Queries, agentId: string, wanted: string, now: Date): Promise<string> {
  const live = await db.rule.findMany({ where: { scopeId: agentId, fromChat: true, expiresAt: { gt: now } } })
  if (live.length >= MAX_CHAT_RULES) {
    throw fault('conflict', 'too_many_rules', `This agent has ${MAX_CHAT_RULES} chat rules, which is the limit.`)
  }
  await requireStorage(db, agentId, now)
  const base = wanted.startsWith(CHAT_RULE_PREFIX) ? wanted : CHAT_RULE_PREFIX + wanted
  let name = base
  for (let copy = 2; live.some((rule) => rule.name === name); copy++) name = `${base}-${copy}`
  return name
}

export const proposeRule = agentProcedure
  .input(proposeRuleSchema)
  .output(ruleDefinitionSchema)
  .mutation(async ({ ctx: { services, caller }, input }) => {
    const { organizationId, agentId, keyId } = caller
    const holder: Holder = { scope: 'agent', scopeId: agentId }
    // Check without the lock first, so that an agent at its limit neither takes the lock nor has past spending summed.
    const name = await findFreeName(services.db, agentId, input.name, await services.ledger.now())
    const draft: RuleDraft = { name, when: input.when, then: input.then, mode: 'enforce' }
    const row = await withPrecount(services, organizationId, [{ ...draft, ...holder }], (precount) =>
      services.ledger.change(organizationId, async (tx) => {
        if (!(await tx.db.agentKey.count({ where: { id: keyId, revokedAt: null } }))) throw unknownKey()
        const expiresAt = addMs(tx.now, Math.round(input.expiresInMinutes * MINUTE_MS))
        const rule = { ...draft, name: await findFreeName(tx.db, agentId, input.name, tx.now), expiresAt }
        return createRule(tx, actorOf(caller), { ...holder, rule }, { precount, fromChat: true })
      }),
    ).catch((error: unknown) => Promise.reject(isFault(error) && error.kind === 'busy' ? busy(error) : error))
    return toRuleDefinition(toRule(row))
  })
