import type { z } from 'zod'
import type { RuleDraft } from '@/policy/rules/rule'
import type { Config } from './schema'

/** A rule keeps the id of a person who has left. */
const MEMBER_ID = /^mem_\w+$/

type Path = (string | number)[]

/** Every team and person that the file names must be one that it lists, and a card has one agent. */
export function checkReferences({ rules, teams, people, agents }: Config, ctx: z.core.$RefinementCtx): void {
  const checker = (listed: Set<string>, list: string) => (path: Path, name?: string | null) => {
    if (!name || listed.has(name)) return
    ctx.addIssue({ code: 'custom', path, message: `"${name}" is not listed under ${list}` })
  }
  const checkTeam = checker(new Set(teams.map(({ name }) => name)), 'teams')
  const checkPerson = checker(new Set(people.map(({ email }) => email)), 'people')
  const checkRules = (holder: Path, drafts: RuleDraft[] = []): void => {
    for (const [index, { when }] of drafts.entries()) {
      const emails = when.members?.filter((member) => !MEMBER_ID.test(member)) ?? []
      for (const email of emails) checkPerson([...holder, 'rules', index, 'when', 'members'], email)
    }
  }

  checkRules([], rules)
  for (const [index, team] of teams.entries()) checkRules(['teams', index], team.rules)
  for (const [index, person] of people.entries()) {
    for (const [place, team] of person.teams.entries()) checkTeam(['people', index, 'teams', place], team)
  }
  const cards = new Set<string>()
  for (const [index, agent] of agents.entries()) {
    for (const [place, card] of agent.cards.entries()) {
      const path = ['agents', index, 'cards', place]
      if (cards.has(card)) ctx.addIssue({ code: 'custom', path, message: `"${card}" is used twice` })
      cards.add(card)
    }
    checkTeam(['agents', index, 'team'], agent.team)
    checkPerson(['agents', index, 'person'], agent.person)
    checkRules(['agents', index], agent.rules)
  }
}
