import type { Services } from '@/ledger/services'
import { inSnapshot } from '@/ledger/snapshot'
import { sizeOf } from './pause'
import { makePlan, type Plan, type PlanOptions } from './plan/make-plan'
import type { Config } from './schema'
import { readState, type State } from './state'

export interface SizedPlan extends Plan {
  size: number
  /** Whether any card's requests would wait for it. */
  hasCards: boolean
}

export function readSnapshot(services: Services, organizationId: string): Promise<State> {
  return inSnapshot(services, organizationId, (db) => readState({ db, organizationId }))
}

export function makeSizedPlan(state: State, config: Config, options: PlanOptions): SizedPlan {
  const plan = makePlan(state, config, options)
  return { ...plan, size: sizeOf(plan, state), hasCards: state.cards.length > 0 }
}

/** What an apply would do now. It takes no lock and calls nobody. */
export async function planConfig(
  services: Services,
  organizationId: string,
  config: Config,
  options: Omit<PlanOptions, 'now'> = {},
): Promise<SizedPlan> {
  const state = await readSnapshot(services, organizationId)
  return makeSizedPlan(state, config, { ...options, now: await services.ledger.now() })
}
