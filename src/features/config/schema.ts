import { z } from 'zod'
import { addressSchema, nameSchema, payableAddressSchema } from '@/core/schemas'
import { policySchema } from '@/policy/policy'
import { MAX_AGENTS } from '../agents/create-agent'
import { payeeSchema } from '../payees/add-known-payee'

/** A key with nothing after it is an empty list. */
function listOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? [])
}

// Ignoring one of these would drop a limit that the file's author relies on.
const unsupported = z
  .unknown()
  .refine(
    (value) => value === null || (Array.isArray(value) && value.length === 0),
    'is not supported by this version. Remove it, or leave it empty',
  )
  .optional()

const agentSchema = z
  .strictObject({
    name: nameSchema,
    policy: policySchema,
    walletAddress: payableAddressSchema.nullish(),
    team: unsupported,
    rules: unsupported,
    cards: unsupported,
  })
  .transform(({ name, policy, walletAddress }) => ({ name, policy, walletAddress: walletAddress ?? undefined }))

const agentsSchema = listOf(agentSchema)
  .refine((agents) => agents.length <= MAX_AGENTS, `must not list more than ${MAX_AGENTS} agents`)
  .superRefine((agents, ctx) => {
    const names = new Set<string>()
    for (const [index, { name }] of agents.entries()) {
      if (names.has(name)) ctx.addIssue({ code: 'custom', path: [index, 'name'], message: `"${name}" is used twice` })
      names.add(name)
    }
  })

export const configSchema = z
  .strictObject({
    payees: listOf(payeeSchema),
    blockedPayees: listOf(addressSchema),
    agents: agentsSchema,
    rules: unsupported,
    teams: unsupported,
    catalog: unsupported,
  })
  .transform(({ payees, blockedPayees, agents }) => ({
    payees: [...new Map(payees.map((payee) => [`${payee.host} ${payee.network} ${payee.address}`, payee])).values()],
    blockedPayees: [...new Set(blockedPayees)],
    agents,
  }))

/** One organization, as its config file describes it. */
export type Config = z.output<typeof configSchema>
