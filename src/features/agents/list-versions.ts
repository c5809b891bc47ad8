import type { Actor } from '@/core/audit'
import type { PolicyVersion } from '@/generated/prisma/client'
import type { PolicyView } from '@/rails/policy'
import { readerProcedure } from '../procedures/builders'
import { type Change, changesBetween } from '../procedures/changes'
import { byIdSchema, toPageBy, versionPageSchema } from '../procedures/page'
import { readRuleSetVersions, type RuleChange } from '../rules/versions'
import { requireAgent } from './agent'
import { readPolicyView } from './set-policy'

export interface PolicyVersionView {
  version: number
  policy: PolicyView
  /** From the version before. The first has none. */
  changes: Change[]
  /** A change to its own rules makes a version too. */
  ruleChanges: RuleChange[]
  actor: Actor
  createdAt: string
}

function toVersionView(row: PolicyVersion, ruleChanges: RuleChange[] = [], earlier?: PolicyVersion): PolicyVersionView {
  const policy = readPolicyView(row.policy)
  const changes = earlier ? changesBetween(readPolicyView(earlier.policy), policy) : []
  return {
    version: row.version,
    policy,
    changes,
    ruleChanges,
    actor: row.actor as Actor,
    createdAt: row.createdAt.toISOString(),
  }
}

export const versions = readerProcedure
  .input(versionPageSchema.extend(byIdSchema.shape))
  .query(async ({ ctx, input }) => {
    const agent = await requireAgent(ctx, input.id)
    const rows = await ctx.db.policyVersion.findMany({
      where: { agentId: agent.id, version: { lt: input.cursor ?? undefined } },
      orderBy: { version: 'desc' },
      take: input.limit + 1,
    })
    const { items, nextCursor } = toPageBy(rows, input, ({ version }) => String(version))
    const ruleSets = await readRuleSetVersions(ctx, agent.id, input)
    const ruleChanges = new Map(ruleSets.items.map(({ version, changes }) => [version, changes]))
    return {
      items: items.map((row, index) => toVersionView(row, ruleChanges.get(row.version), rows[index + 1])),
      nextCursor,
    }
  })
