import { networksOf } from '@/rails/policy'
import { agentProcedure } from './procedures'
import { readAgentSettings } from './read-agent'

export const whoami = agentProcedure.query(async ({ ctx }) => {
  const {
    agentId,
    name,
    walletAddress = null,
    walletMode,
    frozen,
    policy,
  } = await readAgentSettings(ctx.services, ctx.caller)
  const now = (await ctx.services.ledger.now()).toISOString()
  return { id: agentId, name, walletAddress, walletMode, frozen, networks: networksOf(policy), now }
})
