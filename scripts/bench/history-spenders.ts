import type pg from 'pg'
import { BASE } from '@/chains/networks'
import { MAX_TEAMS } from '@/features/teams/team'
import { defaultRules } from '@/policy/rules/rule'
import { ruleSchema, toRuleDefinition } from '@/policy/rules/schema'
import { policySchema, toPolicyView } from '@/rails/policy'

export const AGENTS = 1000
/** One less than the limit, since `seed.ts` has already made a team. */
export const TEAMS = MAX_TEAMS - 1
export const PEOPLE = 200

/** The SQL for the id of the organization `$1`'s agent, team or person of some number. */
export const idOf = (prefix: string, number: string): string => `'${prefix}_' || left(md5($1 || (${number})), 27)`

const POLICY = policySchema.parse({
  allowHosts: ['*.example.com'],
  allowNetworks: [BASE],
  maxUsdPerTx: '1',
  dailyCapUsd: '50',
})

const TEAM_CAP = ruleSchema.parse({ name: 'monthly-cap', then: { action: 'limit', maxUsd: '5000', window: 'month' } })

const ADD_SPENDERS = `WITH
  new_teams AS (
    INSERT INTO teams (id, organization_id, name, created_at)
    SELECT ${idOf('tem', 'n')}, $1, 'history-' || n, $2::timestamptz FROM generate_series(0, ${TEAMS - 1}) n
    ON CONFLICT DO NOTHING RETURNING id),
  new_users AS (
    INSERT INTO users (id, name, email)
    SELECT ${idOf('usr', 'n')}, 'Person ' || n, ${idOf('usr', 'n')} || '@example.com' FROM generate_series(0, ${PEOPLE - 1}) n
    ON CONFLICT DO NOTHING),
  new_members AS (
    INSERT INTO members (id, organization_id, user_id, role, daily_cap_micros, created_at)
    SELECT ${idOf('mem', 'n')}, $1, ${idOf('usr', 'n')}, 'member', 200000000, $2 FROM generate_series(0, ${PEOPLE - 1}) n
    ON CONFLICT DO NOTHING),
  new_team_members AS (
    INSERT INTO team_members (organization_id, team_id, member_id)
    SELECT $1, ${idOf('tem', `n % ${TEAMS}`)}, ${idOf('mem', 'n')} FROM generate_series(0, ${PEOPLE - 1}) n
    ON CONFLICT DO NOTHING),
  new_agents AS (
    INSERT INTO agents (id, organization_id, name, team_id, member_id, policy_version, policy, wallet_address, created_at)
    SELECT ${idOf('agt', 'n')}, $1, 'history-' || n, ${idOf('tem', `n % ${TEAMS}`)}, ${idOf('mem', `n % ${PEOPLE}`)},
      1, $3::jsonb, '0x' || left(repeat(md5($1 || n), 2), 40), $2
    FROM generate_series(0, ${AGENTS - 1}) n ON CONFLICT DO NOTHING RETURNING id),
  new_rules AS (
    INSERT INTO rules (id, organization_id, scope, scope_id, name, version, definition, from_chat, counts_from, created_at, updated_at)
    SELECT 'rul_' || left(md5(id || definition::text), 27), $1, scope::rule_scope, id, definition->>'name', 1, definition, false,
      date_trunc(definition#>>'{then,window}', $2, 'UTC'), $2, $2
    FROM (SELECT 'agent', id, jsonb_array_elements($4::jsonb) FROM new_agents
      UNION ALL SELECT 'team', id, $5::jsonb FROM new_teams) AS held (scope, id, definition))
  UPDATE organizations SET created_at = least(created_at, $2) WHERE id = $1`

/** Agents with their default rules, spread over teams and people that each have a cap. */
export async function addSpenders(client: pg.PoolClient, organizationId: string, createdAt: Date): Promise<void> {
  const settings = [toPolicyView(POLICY), defaultRules(POLICY).map(toRuleDefinition), toRuleDefinition(TEAM_CAP)]
  await client.query(ADD_SPENDERS, [organizationId, createdAt, ...settings.map((one) => JSON.stringify(one))])
}
