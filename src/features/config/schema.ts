import { z } from 'zod'
import { payableAddressSchema, payeeIdSchema } from '@/chains/addresses'
import { ROLES } from '@/core/roles'
import { nameSchema, usdSchema } from '@/core/schemas'
import { policySchema } from '@/rails/policy'
import { MAX_AGENTS } from '../agents/create-agent'
import { walletModeSchema } from '../agents/set-wallet'
import { cardIdSchema } from '../cards/links'
import { approvalLifetimeSchema } from '../organization/update-organization'
import { payeeSchema } from '../payees/router'
import { emailSchema } from '../people/users'
import { MAX_TEAMS } from '../teams/team'
import { catalogSchema } from './catalog'
import { checkReferences } from './check-references'
import { keyedListOf, listOf } from './lists'
import { rulesSchema } from './rules'

const MAX_PEOPLE = 1000

function optional<Value extends z.ZodType>(value: Value): z.ZodType<z.output<Value> | undefined> {
  return value.nullish().transform((given) => given ?? undefined)
}

const teamSchema = z.strictObject({
  name: nameSchema.describe('Unique'),
  rules: rulesSchema('team').describe("The team's rules"),
})

const personSchema = z
  .strictObject({
    email: emailSchema.describe('Unique, in any case'),
    name: optional(nameSchema).describe('For the sandbox, which makes the account. The email by default'),
    role: optional(z.enum(ROLES)).describe('In the sandbox `member` by default'),
    dailyCapUsd: usdSchema.nullish().describe('Their cap over all their agents. Without one, those pay nothing'),
    teams: listOf(nameSchema).describe('The names of the teams that they are in'),
  })
  .transform(({ dailyCapUsd, ...person }) => ({ ...person, dailyCapMicros: dailyCapUsd }))

const agentSchema = z.strictObject({
  name: nameSchema.describe('Unique'),
  policy: policySchema.describe('Its whole policy. A key that is left out has its default'),
  walletAddress: optional(payableAddressSchema).describe('The wallet that it signs with'),
  walletMode: optional(walletModeSchema).describe('`cdp` is an account at Coinbase CDP. The sandbox makes a new one'),
  team: nameSchema.nullish().describe("Its team's name. Null takes it out of its team"),
  person: emailSchema.nullish().describe('The email of the person whom it is linked to. Null ends the link'),
  freezeOnOutOfPolicy: optional(z.boolean()).describe(
    'Freezes it when its money moves without an authorization. Left out, a new agent has it on and another keeps its setting',
  ),
  rules: rulesSchema('agent')
    .optional()
    .describe('Without this key, a new agent gets the default `weekly-cap`. With an empty one it gets none'),
  cards: listOf(cardIdSchema).describe('The ids of its Stripe Issuing cards. A card has one agent'),
})

export function keyOfPayee({ host, network, address }: { host: string; network: string; address: string }): string {
  return `${host} ${network} ${address}`
}

const partsSchema = z
  .strictObject({
    $schema: z.string().optional().describe('Where editors find this schema'),
    approvalLifetimeMinutes: optional(approvalLifetimeSchema).describe('How long an approval lasts, from 5 to 1440'),
    payees: listOf(payeeSchema).describe('Payees known beforehand. Paying one raises no new-payee hold'),
    blockedPayees: listOf(payeeIdSchema).describe(
      "Addresses, merchants' network ids and Stripe customers that no agent may pay",
    ),
    rules: rulesSchema('org').describe("The organization's rules"),
    teams: keyedListOf(teamSchema, { key: 'name', most: MAX_TEAMS, what: 'teams' }).describe(
      `Up to ${MAX_TEAMS}. Every team that the file names must be here`,
    ),
    people: keyedListOf(personSchema, { key: 'email', most: MAX_PEOPLE, what: 'people' }).describe(
      `Up to ${MAX_PEOPLE}. Every person whom the file names must be here`,
    ),
    agents: keyedListOf(agentSchema, { key: 'name', most: MAX_AGENTS, what: 'agents' }).describe(`Up to ${MAX_AGENTS}`),
    catalog: catalogSchema.describe('The seller catalog'),
  })
  .transform(({ payees, blockedPayees, ...others }) => ({
    payees: [...new Map(payees.map((payee) => [keyOfPayee(payee), payee])).values()],
    blockedPayees: [...new Set(blockedPayees)],
    ...others,
  }))

/** One organization, as its config file describes it. It names teams by name, and people by email. */
export type Config = z.output<typeof partsSchema>

// A transform, since a refinement would also be run on parts that could not be read.
export const configSchema = partsSchema.transform((config, ctx): Config => {
  checkReferences(config, ctx)
  return config
})
