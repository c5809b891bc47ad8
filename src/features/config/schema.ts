import { z } from 'zod'
import { ROLES } from '@/core/roles'
import { nameSchema, payableAddressSchema, payeeIdSchema, usdSchema } from '@/core/schemas'
import { policySchema } from '@/policy/policy'
import { MAX_AGENTS } from '../agents/create-agent'
import { walletModeSchema } from '../agents/set-wallet'
import { cardIdSchema } from '../cards/card-id'
import { payeeSchema } from '../payees/add-known-payee'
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

const teamSchema = z.strictObject({ name: nameSchema, rules: rulesSchema('team') })

const personSchema = z
  .strictObject({
    email: emailSchema,
    name: optional(nameSchema),
    role: optional(z.enum(ROLES)),
    dailyCapUsd: optional(usdSchema),
    teams: listOf(nameSchema),
  })
  .transform(({ dailyCapUsd, ...person }) => ({ ...person, dailyCapMicros: dailyCapUsd }))

const agentSchema = z
  .strictObject({
    name: nameSchema,
    policy: policySchema,
    walletAddress: optional(payableAddressSchema),
    walletMode: optional(walletModeSchema),
    team: optional(nameSchema),
    person: optional(emailSchema),
    // Only an agent without the key gets the default rules.
    rules: rulesSchema('agent').optional(),
    cards: listOf(cardIdSchema),
  })
  .refine(({ walletMode, walletAddress }) => walletMode !== 'cdp' || !walletAddress, {
    path: ['walletAddress'],
    message: 'cannot be given with walletMode: cdp, since the sandbox makes that account itself',
  })

const partsSchema = z
  .strictObject({
    payees: listOf(payeeSchema),
    blockedPayees: listOf(payeeIdSchema),
    rules: rulesSchema('org'),
    teams: keyedListOf(teamSchema, { key: 'name', most: MAX_TEAMS, what: 'teams' }),
    people: keyedListOf(personSchema, { key: 'email', most: MAX_PEOPLE, what: 'people' }),
    agents: keyedListOf(agentSchema, { key: 'name', most: MAX_AGENTS, what: 'agents' }),
    catalog: catalogSchema,
  })
  .transform(({ payees, blockedPayees, ...others }) => ({
    payees: [...new Map(payees.map((payee) => [`${payee.host} ${payee.network} ${payee.address}`, payee])).values()],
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
