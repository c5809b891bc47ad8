import { agentProcedure } from './procedures'
import { readAgentSettings } from './read-agent'

export const whoami = agentProcedure.query(async ({ ctx }) => {
  const { agentId, name, walletAddress = null, frozen, policy } = await readAgentSettings(ctx.services, ctx.caller)
  return { id: agentId, name, walletAddress, frozen, networks: policy.allowNetworks }
})
