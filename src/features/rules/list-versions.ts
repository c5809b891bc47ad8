import type { Actor } from '@/core/audit'
import type { RuleSetVersion } from '@/generated/prisma/client'
import type { Scope } from '../agents/agent'
import { readerProcedure } from '../procedures/builders'
import { type Page, toPageBy, versionPageSchema } from '../procedures/page'
import { findHolder, holderSchema } from './holder'
import type { VersionedRule } from './rule-set-version'

export interface RuleChange {
  change: 'created' | 'updated' | 'deleted'
  name: string
  before: VersionedRule | null
  after: VersionedRule | null
}

export interface RuleSetVersionView {
  version: number
  /** All of the holder's rules, as they then were. */
  rules: VersionedRule[]
  changes: RuleChange[]
  actor: Actor
  createdAt: string
}

function rulesIn(row: RuleSetVersion | undefined): VersionedRule[] {
  return (row?.rules ?? []) as unknown as VersionedRule[]
}

function ruleChanges(earlier: VersionedRule[], later: VersionedRule[]): RuleChange[] {
  const saved = later.flatMap((after): RuleChange[] => {
    const before = earlier.find(({ id }) => id === after.id) ?? null
    if (before?.version === after.version) return []
    return [{ change: before ? 'updated' : 'created', name: after.name, before, after }]
  })
  const deleted = earlier
    .filter((before) => !later.some(({ id }) => id === before.id))
    .map((before): RuleChange => ({ change: 'deleted', name: before.name, before, after: null }))
  return [...saved, ...deleted]
}

/** Newest first. An agent's skip the versions that changed only its policy. */
export async function readRuleSetVersions(
  { db, organizationId }: Scope,
  scopeId: string,
  page: { limit: number; cursor?: number | null },
): Promise<Page<RuleSetVersionView>> {
  const rows = await db.ruleSetVersion.findMany({
    where: { organizationId, scopeId, version: { lt: page.cursor ?? undefined } },
    orderBy: { version: 'desc' },
    take: page.limit + 1,
  })
  const { items, nextCursor } = toPageBy(rows, page, ({ version }) => String(version))
  const views = items.map((row, index) => ({
    version: row.version,
    rules: rulesIn(row),
    changes: ruleChanges(rulesIn(rows[index + 1]), rulesIn(row)),
    actor: row.actor as Actor,
    createdAt: row.createdAt.toISOString(),
  }))
  return { items: views, nextCursor }
}

export const versions = readerProcedure
  .input(versionPageSchema.extend(holderSchema.shape))
  .query(async ({ ctx, input }) => readRuleSetVersions(ctx, (await findHolder(ctx, input)).scopeId, input))
