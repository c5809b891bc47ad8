import { z } from 'zod'
import type { Actor } from '@/core/audit'
import type { PolicyVersion } from '@/generated/prisma/client'
import type { PolicyView } from '@/policy/policy'
import { readerProcedure } from '../procedures/builders'
import { type Change, changesBetween } from '../procedures/changes'
import { BAD_CURSOR, byIdSchema, limitSchema, toPageBy } from '../procedures/page'
import { requireAgent } from './agent'
import { readPolicyView } from './set-policy'

export interface PolicyVersionView {
  version: number
  policy: PolicyView
  /** From the version before. The first has none. */
  changes: Change[]
  actor: Actor
  createdAt: string
}

function toVersionView(row: PolicyVersion, earlier?: PolicyVersion): PolicyVersionView {
  const policy = readPolicyView(row.policy)
  const changes = earlier ? changesBetween(readPolicyView(earlier.policy), policy) : []
  return { version: row.version, policy, changes, actor: row.actor as Actor, createdAt: row.createdAt.toISOString() }
}

const cursorSchema = z
  .string()
  .regex(/^\d{1,9}$/, BAD_CURSOR)
  .transform(Number)

export const versions = readerProcedure
  .input(byIdSchema.extend({ limit: limitSchema, cursor: cursorSchema.nullish() }))
  .query(async ({ ctx, input }) => {
    const agent = await requireAgent(ctx, input.id)
    const rows = await ctx.db.policyVersion.findMany({
      where: { agentId: agent.id, version: { lt: input.cursor ?? undefined } },
      orderBy: { version: 'desc' },
      take: input.limit + 1,
    })
    const { items, nextCursor } = toPageBy(rows, input, ({ version }) => String(version))
    return { items: items.map((row, index) => toVersionView(row, rows[index + 1])), nextCursor }
  })
