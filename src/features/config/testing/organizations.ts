// Generated organizations, made by the functions behind the dashboard and never by a config file.
import fc from 'fast-check'
import { BASE, BASE_SEPOLIA } from '@/chains/networks'
import { ROLES } from '@/core/roles'
import { nameSchema } from '@/core/schemas'
import { ruleSchema, toRuleDefinition } from '@/policy/rules/schema'
import { cases } from '@/policy/testing/cases'
import { policySchema, toPolicyView } from '@/rails/policy'
import { OPERATOR, type TestServer } from '@/testing/factories'
import { archiveAgent } from '../../agents/freeze-agent'
import { createAgent } from '../../agents/save-agent'
import { findLimitRule, saveSeller } from '../../catalog/seller'
import { setMemberCap } from '../../members/change-member'
import { updateOrganization } from '../../organization/organization'
import { addKnownPayee, blockPayees } from '../../payees/router'
import { addMember } from '../../people/membership'
import { createRule, deleteRule, findMisplacement, updateRule } from '../../rules/change-rules'
import { createTeam } from '../../teams/change-team'

const oneOf = fc.constantFrom
const ADDRESSES = ['1', 'e', 'f'].map((digit) => `0x${digit.padStart(40, '1')}`)
const HOSTS = ['example.com', '127.0.0.1:4021', '[::1]', 'xn--caf-dma.example', 'null', 'no']
const ODD_NAMES = ['$seller', '007', '1e3', '0x1F', '1_000', 'true', 'null', '~', '<<', '*a', '&a', '- a', 'a: b #c']
const ODDER_NAMES = [
  '2030-01-01',
  '22:00',
  `it's "so"`,
  'a\nb',
  'a\r\n b',
  'a\u00a0\u2028\ufeff\u0085b',
  '---',
  '__proto__',
]

export const names = fc
  .oneof(oneOf(...ODD_NAMES, ...ODDER_NAMES), fc.string({ unit: 'binary' }), fc.string({ unit: 'binary-ascii' }))
  .map((name) => nameSchema.safeParse(name).data ?? 'scout')

const policy = cases
  .map(({ policy }) => policySchema.safeParse(toPolicyView(policy)).data)
  .filter((read) => read !== undefined)
const rules = cases.map((given) =>
  given.rules.flatMap((rule) => ruleSchema.safeParse(toRuleDefinition(rule)).data ?? []),
)
const fewNames = fc.oneof(names, oneOf('scout', 'research'))
const byName = { maxLength: 3, selector: ({ name }) => name }

const listing = fc.oneof(
  fc.record({
    payTo: fc.dictionary(oneOf(BASE, BASE_SEPOLIA), fc.subarray(ADDRESSES, { minLength: 1 }), {
      minKeys: 1,
      noNullPrototype: true,
    }),
  }),
  fc.record({ dailyLimitMicros: oneOf(1n, 10_000_000n, 2_500_000n) }),
)
const seller = fc.record({
  host: oneOf(...HOSTS),
  standing: fc.oneof(
    fc.record({ status: oneOf('candidate', 'suspended') }),
    fc.record({ status: oneOf('listed', 'listed', 'suspended'), listing }),
  ),
  endpoints: fc.subarray(['GET /', 'POST /', 'GET /a%20b?key=hush', 'POST //c:d']),
  limitRule: oneOf('kept', 'edited', 'deleted'),
})

export const organizations = fc.noBias(
  fc.record({
    approvalLifetimeMinutes: oneOf(5, 15, 1440),
    people: fc.tuple(...[0, 1].map(() => fc.record({ role: oneOf(...ROLES), dailyCapMicros: oneOf(null, 0n, 1n) }))),
    payees: fc.array(
      fc.record({ host: oneOf(...HOSTS), network: oneOf(BASE, BASE_SEPOLIA), address: oneOf(...ADDRESSES) }),
      { maxLength: 3 },
    ),
    blocked: fc.subarray([...ADDRESSES, '0012', '1e5', 'cus_A', 'false']),
    rules,
    teams: fc.uniqueArray(fc.record({ name: fewNames, rules, people: fc.subarray([0, 1]) }), byName),
    agents: fc.uniqueArray(
      fc.record({
        name: fewNames,
        policy,
        rules,
        team: fc.nat(3),
        person: fc.nat(2),
        walletAddress: oneOf(...ADDRESSES),
        freezeOnOutOfPolicy: fc.boolean(),
        isArchived: oneOf(false, false, false, true),
      }),
      byName,
    ),
    catalog: fc.uniqueArray(seller, { maxLength: 4, selector: ({ host }) => host }),
  }),
)

/** `userIds` are the owner's, and those of two more people. */
export function createGenerated({ services }: TestServer, given, [ownerId, ...userIds]: string[]): Promise<string> {
  return services.ledger.open('Generated', async (tx) => {
    const { organizationId } = tx
    await addMember(tx, OPERATOR, { userId: ownerId, role: 'owner' })
    await updateOrganization(tx, OPERATOR, { approvalLifetimeMinutes: given.approvalLifetimeMinutes })
    const memberIds = []
    for (const [index, { role, dailyCapMicros }] of given.people.entries()) {
      memberIds.push((await addMember(tx, OPERATOR, { userId: userIds[index], role })).id)
      await setMemberCap(tx, OPERATOR, { id: memberIds[index], dailyCapMicros })
    }
    const fitting = (drafts, scope) =>
      drafts
        .filter((rule) => !findMisplacement(rule, scope))
        .map((rule) => ({ ...rule, when: { ...rule.when, members: rule.when.members?.map((_, at) => memberIds[at]) } }))

    for (const payee of given.payees) await addKnownPayee(tx, OPERATOR, payee)
    await blockPayees(tx, OPERATOR, { addresses: given.blocked })
    for (const rule of fitting(given.rules, 'org'))
      await createRule(tx, OPERATOR, { scope: 'org', scopeId: organizationId, rule })
    const teamIds = []
    for (const { name, rules, people } of given.teams) {
      const team = { name, rules: fitting(rules, 'team'), memberIds: people.map((index) => memberIds[index]) }
      teamIds.push((await createTeam(tx, OPERATOR, team)).id)
    }
    for (const { team, person, isArchived, ...agent } of given.agents) {
      const links = { teamId: teamIds[team], memberId: memberIds[person] }
      const created = await createAgent(tx, OPERATOR, { ...agent, ...links, rules: fitting(agent.rules, 'agent') })
      if (isArchived) await archiveAgent(tx, OPERATOR, created)
    }
    for (const { host, standing, endpoints, limitRule } of given.catalog) {
      const toAddress = ([method, path]) => ({ method, url: new URL(`https://${host}${path}`) })
      await saveSeller(tx, OPERATOR, {
        host,
        ...standing,
        endpoints: endpoints.map((line) => toAddress(line.split(' '))),
      })
      const limit = await findLimitRule(tx, host)
      if (limit && limitRule === 'deleted') await deleteRule(tx, OPERATOR, limit)
      if (limit && limitRule === 'edited')
        await updateRule(tx, OPERATOR, {
          ...limit,
          rule: ruleSchema.parse({ name: limit.name, then: { action: 'warn' } }),
        })
    }
    return organizationId
  })
}
