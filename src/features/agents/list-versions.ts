import { z } from 'zod'
import { type Actor, actorSchema } from '@/core/audit'
import type { PolicyVersion } from '@/generated/prisma/client'
import { policyViewSchema } from '@/rails/policy'
import { readerProcedure } from '../procedures/builders'
import { changesBetween, changeSchema } from '../procedures/changes'
import { byIdSchema, pageOf, toPageBy, versionPageSchema } from '../procedures/page'
import { readRuleSetVersions, type RuleChange, ruleChangeSchema } from '../rules/versions'
import { requireAgent } from './agent'
import { readPolicyView } from './set-policy'

const policyVersionViewSchema = z.object({
  version: z.number(),
  policy: policyViewSchema,
  /** The differences from the previous version. Empty for the first. */
  changes: z.array(changeSchema),
  /** A change to the agent's own rules also makes a policy version. */
  ruleChanges: z.array(ruleChangeSchema),
  actor: actorSchema,
  createdAt: z.string(),
})
export type PolicyVersionView = z.infer<typeof policyVersionViewSchema>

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
  .output(pageOf(policyVersionViewSchema))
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
