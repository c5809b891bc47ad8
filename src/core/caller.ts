import type { Actor } from './audit'

interface Origin {
  organizationId: string
  sourceAddress: string
}

export interface AgentCaller extends Origin {
  type: 'agent'
  agentId: string
  keyId: string
}

/** Stripe, or one of our own jobs, acting on an agent's payment. */
interface ServiceCaller extends Origin {
  type: 'stripe' | 'system'
  agentId: string
  keyId?: undefined
}

/** A caller whose request is about one agent's money. */
export type SpendingCaller = AgentCaller | ServiceCaller

/** For work on an agent's payment that no request started. */
export function systemCaller({
  organizationId,
  agentId,
}: Pick<ServiceCaller, 'organizationId' | 'agentId'>): SpendingCaller {
  return { type: 'system', organizationId, agentId, sourceAddress: '' }
}

export function actorOf(caller: SpendingCaller): Actor {
  return caller.type === 'agent' ? { type: 'agent', id: caller.agentId, keyId: caller.keyId } : { type: caller.type }
}
