import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import { updateOrganization } from '../../organization/update-organization'
import type { Config } from '../schema'
import type { State } from '../state'
import { planAgents } from './agents'
import { planCards } from './cards'
import { findLimitRules, planCatalog } from './catalog'
import { planPayees } from './payees'
import { planPeople } from './people'
import { planRules } from './rules'
import { type Change, changed, type Planning, type Step } from './step'
import { planTeams } from './teams'

const MAX_PROBLEMS_SHOWN = 10

export interface Plan {
  steps: Step[]
  changes: Change[]
  /** What pruning would add to the changes. */
  kept: Change[]
}

export interface PlanOptions {
  prune?: boolean
  now: Date
  /** The ids of new teams, by name. Two plans that share it agree on them. */
  newTeamIds?: Map<string, string>
}

function planApprovalLifetime(planning: Planning, { approvalLifetimeMinutes }: Config): void {
  const before = planning.state.approvalLifetimeMinutes
  if (approvalLifetimeMinutes === undefined || approvalLifetimeMinutes === before) return
  planning.add({
    changes: [changed('approvalLifetimeMinutes', before, approvalLifetimeMinutes, approvalLifetimeMinutes > before)],
    run: ({ tx, actor }) => updateOrganization(tx, actor, { approvalLifetimeMinutes }),
  })
}

/** The steps that take an organization to what its file says, in an order in which they can be taken. */
export function makePlan(state: State, config: Config, options: PlanOptions): Plan {
  const { now, prune = false, newTeamIds = new Map<string, string>() } = options
  const [steps, kept, problems]: [Step[], Step[], string[]] = [[], [], []]
  const teamIds = new Map(state.teams.map(({ name, id }) => [name, id]))
  const memberIds = new Map(state.people.map(({ email, id }) => [email, id]))
  const planning: Planning = {
    state,
    now,
    prune,
    teamId(name) {
      const id = teamIds.get(name) ?? newTeamIds.get(name) ?? newId('team')
      if (!teamIds.has(name)) newTeamIds.set(name, id)
      return id
    },
    // Anything else is the id of a person who has left, or is refused under `people`.
    memberId: (email) => memberIds.get(email) ?? email,
    add: (step) => steps.push(step),
    remove: (step) => (prune ? steps : kept).push(step),
    refuse: (path, message) => problems.push(`${path}: ${message}`),
  }

  planApprovalLifetime(planning, config)
  planPayees(planning, config)
  planCatalog(planning, config)
  const rules = [...config.rules, ...findLimitRules(planning, config)]
  planRules(planning, 'rules', { scope: 'org', scopeId: state.organizationId }, state.rules, rules)
  planTeams(planning, config)
  planPeople(planning, config)
  planAgents(planning, config)
  planCards(planning, config)

  if (problems.length > 0) {
    const lines = ['The file cannot be applied to this organization:', ...problems.slice(0, MAX_PROBLEMS_SHOWN)]
    throw fault('invalid', 'invalid_config', lines.join('\n  '))
  }
  return { steps, changes: steps.flatMap(({ changes }) => changes), kept: kept.flatMap(({ changes }) => changes) }
}
