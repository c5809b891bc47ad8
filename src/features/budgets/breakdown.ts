import { z } from 'zod'
import { notFound } from '@/core/errors'
import { may } from '@/core/roles'
import { textSchema } from '@/core/schemas'
import { startOfWindow } from '@/core/time'
import { MoneyKind } from '@/generated/prisma/enums'
import { toRule } from '@/ledger/books/settings'
import { type Share, sumLimit } from '@/ledger/limits/sum-limit'
import { inSnapshot } from '@/ledger/snapshot'
import type { Tally } from '@/policy/decision'
import { isLimit } from '@/policy/rules/rule'
import { requireAgent, type Scope } from '../agents/agent'
import { readNamesIn } from '../agents/names'
import { requireMember } from '../members/member'
import { readMemberNames } from '../members/names'
import { readerProcedure } from '../procedures/builders'
import { byIdSchema } from '../procedures/page'
import { seesTeam, type Tenant } from '../procedures/tenant'
import { requireRule } from '../rules/change-rules'
import { type SpendFigures, toSpendFigures } from './bar'
import { agentCap, type Cap, CAP_KINDS, limitCap, memberCap } from './cap'
import { readShares } from './read-shares'

/** Without an id, it is the spend of no agent in particular, or of agents that were linked to nobody. */
export interface Part extends SpendFigures {
  id: string | null
  name: string | null
}

export interface BreakdownView {
  agents: Part[]
  people: Part[]
}

async function requireCap(ctx: Tenant & Scope, { kind, id }: Pick<Cap, 'kind' | 'id'>): Promise<Cap> {
  if (kind === 'agent') return agentCap(await requireAgent(ctx, id))
  if (kind === 'member') {
    if (id !== ctx.caller.member.id && !may(ctx.caller.member.role, 'readAll')) throw notFound('member')
    return memberCap(await requireMember(ctx, id))
  }
  const rule = toRule(await requireRule(ctx, id))
  if (rule.scope === 'team' && !seesTeam(ctx, rule.scopeId)) throw notFound('rule')
  if (!isLimit(rule)) throw notFound('limit')
  return limitCap(rule)
}

function tallyBy(shares: Share[], by: 'agentId' | 'memberId'): Map<string | undefined, Tally> {
  const sums = new Map<string | undefined, Tally>()
  for (const share of shares) {
    const { micros = 0n, count = 0 } = sums.get(share[by]) ?? {}
    sums.set(share[by], { micros: micros + share.micros, count: count + share.count })
  }
  return sums
}

function toParts(all: Share[], open: Share[], by: 'agentId' | 'memberId', nameOf: (id: string) => string): Part[] {
  const reserved = tallyBy(open, by)
  return [...tallyBy(all, by)]
    .sort(([, one], [, other]) => Number(other.micros - one.micros))
    .map(([id, used]) => ({
      id: id ?? null,
      name: id ? nameOf(id) : null,
      ...toSpendFigures(used, reserved.get(id)?.micros ?? 0n),
    }))
}

const inputSchema = byIdSchema.extend({
  kind: z.enum(CAP_KINDS),
  money: z.enum(MoneyKind),
  /** Left out, all of a limit's buckets together. */
  bucket: textSchema(300).optional(),
})

/** Who spent what one bar shows. It may read the window's payments, so it is not for polling. */
export const breakdown = readerProcedure.input(inputSchema).query(async ({ ctx, input }): Promise<BreakdownView> => {
  const { organizationId } = ctx
  const cap = await requireCap(ctx, input)
  const selection = { organizationId, from: startOfWindow(await ctx.ledger.now(), cap.then.window) }
  const isShown = ({ money, bucket }: Share): boolean =>
    money === input.money && bucket === (input.bucket ?? bucket) && (cap.then.per !== 'team' || seesTeam(ctx, bucket))
  const { all, open } = await inSnapshot(ctx.services, organizationId, async (snapshot) => ({
    all: (await readShares(snapshot, cap, input.money, selection)).filter(isShown),
    open: (await sumLimit(snapshot, cap, { ...selection, openOnly: true })).filter(isShown),
  }))
  const [agentName, memberNames] = await Promise.all([
    readNamesIn(ctx, all),
    readMemberNames(
      ctx,
      all.map(({ memberId }) => memberId),
    ),
  ])
  return {
    agents: toParts(all, open, 'agentId', agentName),
    people: toParts(all, open, 'memberId', (id) => memberNames.get(id) ?? id),
  }
})
