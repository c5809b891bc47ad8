import type { SpendingCaller } from '@/core/caller'
import type { AgentSettings } from '@/ledger/books/settings'
import type { Services } from '@/ledger/services'

/** The settings that the agent's next decision will read. They name its team, which no answer may. */
export async function readAgentSettings(
  { ledger }: Services,
  { organizationId, agentId }: SpendingCaller,
): Promise<AgentSettings> {
  const { settings } = await ledger.openUnlocked(organizationId)
  await settings.loadAgents([agentId])
  return settings.of(agentId)
}
