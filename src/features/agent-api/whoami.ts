import { agentProcedure } from './procedures'
import { readAgent } from './read-agent'

export const whoami = agentProcedure.query(async ({ ctx }) => {
  const { id, name, walletAddress, frozen, policy } = await readAgent(ctx.services.db, ctx.caller)
  return { id, name, walletAddress, frozen, networks: policy.allowNetworks }
})
