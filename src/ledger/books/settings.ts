import type { DecisionSettings } from '@/policy/decision'
import { isLimit, type Limit, type Rule } from '@/policy/rules/rule'
import type { Facts } from '@/policy/spend'
import { readAgents, readRules, type StoredAgent } from './read-settings'
import type { Sql } from './sql'

/** All that people have set and that an agent's decisions read. */
export interface AgentSettings extends Omit<DecisionSettings, 'admissions'>, StoredAgent {
  /** The limits among its rules, each widened to all that it might count before a payment's history is known. */
  possibleLimits: Limit[]
  /** Whether anything that a mandate can lift could hold its payments. */
  mayBeCovered: boolean
}

type Spender = Pick<Facts, 'agentId' | 'teamId'>

/** One organization's settings, read as they are needed, and good for as long as its ledger row shows this version. */
export class SettingsCache {
  private blockedPayees?: Set<string>
  private readonly agents = new Map<string, AgentSettings>()
  private readonly rulesByHolder = new Map<string, Rule[]>()

  constructor(
    readonly organizationId: string,
    readonly version: string,
  ) {}

  /** The cache, filled through one transaction. */
  through(sql: Sql): Settings {
    return {
      loadAgents: (agentIds) => this.loadAgents(sql, agentIds),
      loadRules: (spenders) => this.loadRules(sql, spenders),
      of: (agentId) => loaded(this.agents, agentId),
      limitsOver: (spender) => this.rulesOver(spender).filter(isLimit),
    }
  }

  private holdersOver({ agentId, teamId }: Spender): string[] {
    return [agentId, teamId, this.organizationId].filter((id) => id !== undefined)
  }

  private rulesOver(spender: Spender): Rule[] {
    return this.holdersOver(spender).flatMap((id) => loaded(this.rulesByHolder, id))
  }

  private async loadRules(sql: Sql, spenders: Spender[]): Promise<void> {
    const missing = missingFrom(
      this.rulesByHolder,
      spenders.flatMap((spender) => this.holdersOver(spender)),
    )
    if (missing.length === 0) return
    const rules = await readRules(sql, this.organizationId, missing)
    for (const id of missing) this.rulesByHolder.set(id, [])
    for (const rule of rules) loaded(this.rulesByHolder, rule.scopeId).push(rule)
  }

  private async loadAgents(sql: Sql, agentIds: string[]): Promise<void> {
    const missing = missingFrom(this.agents, agentIds)
    if (missing.length === 0) return
    const found = await readAgents(sql, this.organizationId, missing, !this.blockedPayees)
    const blockedPayees = (this.blockedPayees ??= new Set(found.blockedPayees))
    await this.loadRules(sql, found.agents)
    for (const agent of found.agents) {
      const rules = this.rulesOver(agent)
      const possibleLimits = rules.filter(isLimit).map((limit) => ({
        ...limit,
        when: {
          ...limit.when,
          minMicros: undefined,
          maxMicros: undefined,
          sellerListed: undefined,
          firstPaymentToHost: undefined,
          firstPaymentToPayee: undefined,
        },
      }))
      const mayBeCovered =
        agent.policy.stepUpMicros !== undefined || rules.some(({ then }) => then.action === 'require_approval')
      this.agents.set(agent.agentId, { ...agent, blockedPayees, rules, possibleLimits, mayBeCovered })
    }
  }
}

export interface Settings {
  loadAgents(agentIds: string[]): Promise<void>
  loadRules(spenders: Spender[]): Promise<void>
  of(agentId: string): AgentSettings
  /** The agent's, the team's and the organization's. */
  limitsOver(spender: Spender): Limit[]
}

function missingFrom(map: Map<string, unknown>, ids: string[]): string[] {
  return [...new Set(ids)].filter((id) => !map.has(id))
}

function loaded<Value>(map: Map<string, Value>, id: string): Value {
  const value = map.get(id)
  if (!value) throw new Error(`The settings of ${id} were not loaded`)
  return value
}
