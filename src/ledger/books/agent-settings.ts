import type { DecisionSettings } from '@/policy/decision'
import { policySchema } from '@/policy/policy'
import type { Sql, Statement } from './sql'

/** All that people have set and that an agent's decisions read. */
export interface AgentSettings extends DecisionSettings {
  policyVersion: number
  walletAddress: string | null
  liveKeyIds: string[]
  approvalLifetimeSeconds: number
}

/** One organization's settings, good for as long as its ledger row shows this version. */
export interface SettingsCache {
  version: string
  blockedPayees?: Set<string>
  agents: Map<string, AgentSettings>
}

interface Found {
  blockedPayees: string[] | null
  agents: (Omit<AgentSettings, 'policy' | 'blockedPayees'> & { id: string; policy: unknown })[] | null
}

const READ_SETTINGS: Statement = {
  name: 'read-settings',
  text: `SELECT json_build_object(
    'blockedPayees', (SELECT json_agg(address) FROM blocked_payees WHERE organization_id = $1 AND $3::text = 'true'),
    'agents', (
      SELECT json_agg(json_build_object(
        'id', a.id, 'policy', a.policy, 'policyVersion', a.policy_version, 'walletAddress', a.wallet_address,
        'frozen', coalesce(a.frozen_at, a.archived_at, o.frozen_at) IS NOT NULL,
        'approvalLifetimeSeconds', o.approval_lifetime_seconds,
        'liveKeyIds', ARRAY(SELECT id FROM agent_keys WHERE agent_id = a.id AND revoked_at IS NULL)))
      FROM json_array_elements_text($2::json) AS wanted(id),
        LATERAL (SELECT * FROM agents WHERE id = wanted.id LIMIT 1) a,
        LATERAL (SELECT * FROM organizations WHERE id = a.organization_id LIMIT 1) o
      WHERE o.id = $1)
  )::text AS result`,
}

export async function fillSettings(
  sql: Sql,
  organizationId: string,
  cache: SettingsCache,
  agentIds: string[],
): Promise<void> {
  const missing = [...new Set(agentIds)].filter((id) => !cache.agents.has(id))
  if (missing.length === 0) return
  const found = await sql<Found>(READ_SETTINGS, [organizationId, JSON.stringify(missing), String(!cache.blockedPayees)])
  const blockedPayees = (cache.blockedPayees ??= new Set(found?.blockedPayees))
  for (const { id, policy, ...agent } of found?.agents ?? []) {
    cache.agents.set(id, { ...agent, policy: policySchema.parse(policy), blockedPayees })
  }
}
