import type { WalletMode } from '@/generated/prisma/client'
import { defaultRules } from '@/policy/rules/rule'
import { toPolicyView } from '@/rails/policy'
import { archiveAgent } from '../../agents/archive-agent'
import { createAgent, MAX_AGENTS } from '../../agents/create-agent'
import { freezeAgent } from '../../agents/freeze-agent'
import { setPolicy } from '../../agents/set-policy'
import { setWallet } from '../../agents/set-wallet'
import { updateAgent } from '../../agents/update-agent'
import { setAgentTeam } from '../../teams/team-agents'
import { writeRule } from '../export-config'
import { comparePolicies } from '../loosening/policy'
import type { Config } from '../schema'
import type { StateAgent } from '../state'
import { planRules, RULE_WEIGHT, withMemberIds } from './rules'
import { added, byKey, changed, pathTo, type Planning, refuseTwins, removed } from './step'

type ConfigAgent = Config['agents'][number]
type Wallet = { address: string; mode: WalletMode }

/** The wallet that the file gives an agent, unless it has that one already. */
function findNewWallet(planning: Planning, agent: ConfigAgent, before?: StateAgent): Wallet | undefined {
  const path = pathTo('agents', agent.name)
  const address = agent.walletAddress ?? before?.walletAddress
  const isKept = before !== undefined && address === before.walletAddress
  const mode = agent.walletMode ?? (isKept ? before.walletMode : 'client')
  if (isKept && mode === before.walletMode) return undefined
  if (mode === 'cdp' && !agent.walletAddress)
    planning.refuse(`${path}.walletAddress`, 'must name the account at Coinbase CDP, for walletMode: cdp')
  else if (mode === 'cdp' && !planning.state.hasCdp)
    planning.refuse(`${path}.walletMode`, 'cannot be cdp until Coinbase CDP is connected, in the dashboard')
  return address ? { address, mode } : undefined
}

function planNewAgent(planning: Planning, agent: ConfigAgent): void {
  const { name, policy, team, person, freezeOnOutOfPolicy, rules = defaultRules(policy) } = agent
  const wallet = findNewWallet(planning, agent)
  const shown = { team, person, wallet, freezeOnOutOfPolicy, policy: toPolicyView(policy), rules: rules.map(writeRule) }
  const hasNamesake = planning.state.archivedNames.has(name)
  const note = hasNamesake ? 'An archived agent had this name. This is a new one, and has no key yet.' : undefined
  planning.add({
    changes: [{ ...added(pathTo('agents', name), shown, true), note }],
    weight: 4 + RULE_WEIGHT * rules.length,
    cdpAccount: wallet?.mode === 'cdp' ? wallet.address : undefined,
    run: ({ tx, actor }) =>
      createAgent(tx, actor, {
        name,
        policy,
        freezeOnOutOfPolicy,
        rules: rules.map((rule) => withMemberIds(planning, rule)),
        walletAddress: wallet?.address,
        walletMode: wallet?.mode,
        teamId: team && planning.teamId(team),
        memberId: person && planning.memberId(person),
      }),
  })
}

function planLinks(planning: Planning, path: string, before: StateAgent, agent: ConfigAgent): void {
  const { id } = before
  const { team = null, person = null, freezeOnOutOfPolicy = before.freezeOnOutOfPolicy } = agent
  // A key that is left out takes its link away only by pruning. A null does so at once.
  const orPruned = (given: unknown): 'add' | 'remove' => (given === undefined ? 'remove' : 'add')

  if (team !== (before.team?.name ?? null)) {
    const staysFrozen = Boolean(before.team?.frozenAt)
    const note = staysFrozen ? 'Its team is frozen, so it stays frozen.' : undefined
    planning[orPruned(agent.team)]({
      changes: [{ ...changed(`${path}.team`, before.team?.name, team, before.team !== undefined), note }],
      async run({ tx, actor }) {
        if (staysFrozen) await freezeAgent(tx, actor, { id })
        await setAgentTeam(tx, actor, { agentId: id, teamId: team && planning.teamId(team) })
      },
    })
  }
  if (person !== (before.person ?? null)) {
    planning[orPruned(agent.person)]({
      changes: [changed(`${path}.person`, before.person, person, before.person !== undefined)],
      run: ({ tx, actor }) => updateAgent(tx, actor, { id, memberId: person && planning.memberId(person) }),
    })
  }
  if (freezeOnOutOfPolicy !== before.freezeOnOutOfPolicy) {
    planning.add({
      changes: [
        changed(`${path}.freezeOnOutOfPolicy`, !freezeOnOutOfPolicy, freezeOnOutOfPolicy, !freezeOnOutOfPolicy),
      ],
      run: ({ tx, actor }) => updateAgent(tx, actor, { id, freezeOnOutOfPolicy }),
    })
  }
}

function planAgent(planning: Planning, before: StateAgent, agent: ConfigAgent): void {
  const { id } = before
  const path = pathTo('agents', agent.name)
  const fields = comparePolicies(before.policy, agent.policy)
  if (fields.length > 0) {
    planning.add({
      changes: fields.map(({ field, from, to, loosens }) => changed(`${path}.policy.${field}`, from, to, loosens)),
      weight: 2,
      run: ({ tx, actor }) => setPolicy(tx, actor, { id, policy: agent.policy }),
    })
  }
  const wallet = findNewWallet(planning, agent, before)
  if (wallet) {
    const from = before.walletAddress && { address: before.walletAddress, mode: before.walletMode }
    planning.add({
      changes: [changed(`${path}.wallet`, from, wallet, true)],
      weight: 2,
      cdpAccount: wallet.mode === 'cdp' ? wallet.address : undefined,
      run: ({ tx, actor }) => setWallet(tx, actor, { id, ...wallet }),
    })
  }
  planLinks(planning, path, before, agent)
  // Without the key, pruning would take the default rule that the same file gave it.
  if (agent.rules) planRules(planning, `${path}.rules`, { scope: 'agent', scopeId: id }, before.rules, agent.rules)
}

export function planAgents(planning: Planning, { agents }: Config): void {
  const [present, wanted] = [byKey(planning.state.agents, ({ name }) => name), byKey(agents, ({ name }) => name)]
  const leftOut = planning.state.agents.filter(({ name }) => !wanted.has(name))
  refuseTwins(planning, 'agents', leftOut, agents)
  if (!planning.prune && agents.length + leftOut.length > MAX_AGENTS)
    planning.refuse('agents', `would be more than ${MAX_AGENTS}, with those that the file leaves out`)

  for (const { id, name } of leftOut) {
    planning.remove({
      changes: [{ ...removed(pathTo('agents', name), undefined, false), note: 'Archiving an agent is final.' }],
      weight: 2,
      run: ({ tx, actor }) => archiveAgent(tx, actor, { id }),
    })
  }
  for (const agent of agents) {
    const before = present.get(agent.name)
    if (before) planAgent(planning, before, agent)
    else planNewAgent(planning, agent)
  }
}
