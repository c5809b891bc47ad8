import { createTeam } from '../../teams/create-team'
import { deleteTeam } from '../../teams/delete-team'
import { MAX_TEAMS } from '../../teams/team'
import { writeRule } from '../export-config'
import type { Config } from '../schema'
import { planRules, RULE_WEIGHT, withMemberIds } from './rules'
import { added, byKey, pathTo, type Planning, refuseTwins, removed } from './step'

export function planTeams(planning: Planning, { teams }: Config): void {
  const [present, wanted] = [byKey(planning.state.teams, ({ name }) => name), byKey(teams, ({ name }) => name)]
  const leftOut = planning.state.teams.filter(({ name }) => !wanted.has(name))
  refuseTwins(planning, 'teams', leftOut, teams)
  if (!planning.prune && teams.length + leftOut.length > MAX_TEAMS)
    planning.refuse('teams', `would be more than ${MAX_TEAMS}, with those that the file leaves out`)

  for (const team of leftOut) {
    // Even without rules of its own, since the organization's can count per team.
    const change = removed(pathTo('teams', team.name), { rules: team.rules.map(writeRule) }, true)
    planning.remove({
      changes: [{ ...change, note: 'Deleting a team is final.' }],
      weight: 3 + team.rules.length,
      run: ({ tx, actor }) => deleteTeam(tx, actor, team),
    })
  }
  for (const team of teams) {
    const [before, path, id] = [present.get(team.name), pathTo('teams', team.name), planning.teamId(team.name)]
    const holder = { scope: 'team', scopeId: id } as const
    if (before) {
      planRules(planning, `${path}.rules`, holder, before.rules, team.rules)
      continue
    }
    const rules = team.rules.map((rule) => withMemberIds(planning, rule))
    planning.add({
      changes: [added(path, { rules: team.rules.map(writeRule) }, false)],
      weight: 2 + RULE_WEIGHT * rules.length,
      rules: rules.map((rule) => ({ ...rule, ...holder })),
      run: ({ tx, actor, precount }) => createTeam(tx, actor, { id, name: team.name, rules }, precount),
    })
  }
}
