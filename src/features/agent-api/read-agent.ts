import { type AgentSettings, SettingsCache } from '@/ledger/books/settings'
import type { Caller } from '@/ledger/command'
import type { Services } from '@/ledger/services'

/** The settings that the agent's next decision will read. They name its team, which no answer may. */
export async function readAgentSettings(
  { ledger }: Services,
  { organizationId, agentId }: Caller,
): Promise<AgentSettings> {
  const settings = new SettingsCache(organizationId, '').through(ledger.read)
  await settings.loadAgents([agentId])
  return settings.of(agentId)
}
