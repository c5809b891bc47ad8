import type { MoneyKind } from '@/core/money'
import { Prisma } from '@/generated/prisma/client'
import { dayCounter } from '@/ledger/books/counters'
import { asksOnlyWhoSpent, type Selection, type Share, sumGroups, sumLimit } from '@/ledger/limits/sum-limit'
import type { Queries } from '@/platform/database'
import type { Cap } from './cap'

/**
 * The `Group`s of a window from agents' day counters, which do not say whose an agent was. So up to the end of the day
 * on which one last changed its team or its person, its payments are read instead.
 */
function groupDays(cap: Cap, money: MoneyKind, { organizationId, from }: Selection): Prisma.Sql {
  const ofHolder =
    cap.scope === 'org' ? Prisma.empty : Prisma.sql`WHERE ${Prisma.raw(`${cap.scope}_id`)} = ${cap.scopeId}`
  return Prisma.sql`
    WITH moves AS (
      SELECT agent_id, created_at FROM audit_events WHERE organization_id = ${organizationId}
        AND (type IN ('team.agent_assigned', 'team.agent_removed')
          OR type = 'agent.updated' AND data::jsonb @> '{"changes": [{"field": "memberId"}]}')
      UNION ALL
      SELECT json_array_elements_text(data->'unlinkedAgentIds'), created_at FROM audit_events
      WHERE organization_id = ${organizationId} AND type = 'member.removed'
    ), moved AS (
      SELECT agent_id AS id, date_trunc('day', max(created_at), 'UTC') + interval '24 hours' AS steady_from
      FROM moves WHERE created_at >= ${from} GROUP BY agent_id
    ), parts AS (
      SELECT id AS agent_id, team_id, member_id, days.* FROM agents a LEFT JOIN moved USING (id), LATERAL (
        SELECT sum(micros) AS micros, sum(count) AS count FROM counters
        WHERE organization_id = ${organizationId} AND name = format(${dayCounter('%s', money, from).name}, a.id)
          AND window_start >= coalesce(steady_from, ${from})) days
      WHERE a.organization_id = ${organizationId} AND (micros > 0 OR count > 0)
      UNION ALL
      SELECT earlier.* FROM moved, LATERAL (
        SELECT agent_id, team_id, member_id, sum(amount_micros), sum(payments) FROM spend
        WHERE agent_id = moved.id AND money = ${money}::money_kind AND at >= ${from} AND at < steady_from
        GROUP BY agent_id, team_id, member_id) earlier
      UNION ALL
      SELECT agent_id, team_id, member_id, amount_micros, payments FROM spend
      WHERE organization_id = ${organizationId} AND agent_id IS NULL AND money = ${money}::money_kind AND at >= ${from}
    )
    SELECT json_strip_nulls(json_build_object('agentId', agent_id, 'teamId', team_id, 'memberId', member_id, 'money', ${money}::text)) AS facts,
      ${from}::timestamptz AS at, sum(micros)::bigint AS micros, sum(count)::integer AS count
    FROM parts ${ofHolder} GROUP BY agent_id, team_id, member_id`
}

/** Who spent under a cap in its present window. Only a cap that asks what was bought needs all the window's payments. */
export function readShares(snapshot: Queries, cap: Cap, money: MoneyKind, window: Selection): Promise<Share[]> {
  return asksOnlyWhoSpent(cap)
    ? sumGroups(snapshot, cap, groupDays(cap, money, window))
    : sumLimit(snapshot, cap, window)
}
