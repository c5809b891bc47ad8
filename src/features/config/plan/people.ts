import { formatUsdIfSet } from '@/core/money'
import { PERMISSIONS } from '@/core/roles'
import { setMemberCap } from '../../members/set-cap'
import { changeRole } from '../../members/set-role'
import { addTeamMember, removeTeamMember } from '../../teams/team-members'
import type { Config } from '../schema'
import type { StatePerson } from '../state'
import { added, byKey, changed, missingFrom, pathTo, type Planning, removed } from './step'

function planPerson(planning: Planning, before: StatePerson, person: Config['people'][number], config: Config): void {
  const { id: memberId } = before
  const path = pathTo('people', person.email)
  const { role = before.role, dailyCapMicros = null } = person
  if (role !== before.role) {
    const gains = Object.values(PERMISSIONS).some((roles) => roles.includes(role) && !roles.includes(before.role))
    planning.add({
      changes: [changed(`${path}.role`, before.role, role, gains)],
      run: ({ tx, actor }) => changeRole(tx, actor, { id: memberId, role }),
    })
  }
  if (dailyCapMicros !== before.dailyCapMicros) {
    // Without a cap their agents pay nothing.
    const loosens = (dailyCapMicros ?? 0n) > (before.dailyCapMicros ?? 0n)
    const [from, to] = [before.dailyCapMicros, dailyCapMicros].map(formatUsdIfSet)
    planning[person.dailyCapMicros === undefined ? 'remove' : 'add']({
      changes: [changed(`${path}.dailyCapUsd`, from, to, loosens)],
      run: ({ tx, actor }) => setMemberCap(tx, actor, { id: memberId, dailyCapMicros }),
    })
  }

  // A team that is pruned lets its people go by itself.
  const leaving = missingFrom(person.teams, before.teams).filter((team) =>
    config.teams.some(({ name }) => name === team),
  )
  for (const team of leaving) {
    planning.remove({
      changes: [removed(`${path}.teams`, team, false)],
      run: ({ tx, actor }) => removeTeamMember(tx, actor, { id: planning.teamId(team), memberId }),
    })
  }
  for (const team of missingFrom(before.teams, person.teams)) {
    planning.add({
      changes: [added(`${path}.teams`, team, true)],
      run: ({ tx, actor }) => addTeamMember(tx, actor, { id: planning.teamId(team), memberId }),
    })
  }
}

/** People join by invitation and are removed in the dashboard. The file only sets what those whom it lists may do. */
export function planPeople(planning: Planning, config: Config): void {
  const present = byKey(planning.state.people, ({ email }) => email)
  const wanted = byKey(config.people, ({ email }) => email)
  const owners = planning.state.people.filter(({ role }) => role === 'owner')
  const keepsOwner = planning.state.people.some(({ email, role }) => (wanted.get(email)?.role ?? role) === 'owner')
  if (owners.length > 0 && !keepsOwner) planning.refuse('people', 'would leave the organization without an owner')

  // A new owner first, so that the last one can step down.
  const ownersFirst = config.people.toSorted(
    (one, other) => Number(other.role === 'owner') - Number(one.role === 'owner'),
  )
  for (const person of ownersFirst) {
    const before = present.get(person.email)
    if (before) planPerson(planning, before, person, config)
    else
      planning.refuse(
        pathTo('people', person.email),
        'is not a member, and a file cannot make an account. Invite them in the dashboard first',
      )
  }
}
