import { randomBytes } from 'node:crypto'
import { fault } from '@/core/errors'
import { newId } from '@/core/ids'
import type { Config } from '@/features/config/schema'
import { createOrganization, type Founded } from '@/features/organization/organization'
import { addMember } from '@/features/people/membership'
import { insertUser, prepareUser } from '@/features/people/users'
import type { Services } from '@/ledger/services'
import type { Credentials } from './info'

const OWNER_EMAIL = 'owner@example.com'

export interface SeededPeople extends Founded {
  owner: Credentials['owner']
}

/** Founds the organization with its owner, and adds the config's people. They all sign in with one password. */
export async function seedPeople(
  services: Services,
  people: Config['people'],
  organizationName: string,
): Promise<SeededPeople> {
  const ownerIndex = people.findIndex(({ email }) => email === OWNER_EMAIL)
  const { name: ownerName = 'Owner', role: ownerRole = 'owner' } = people[ownerIndex] ?? {}
  if (ownerRole !== 'owner') {
    throw fault('invalid', 'invalid_config', `people[${ownerIndex}].role: ${OWNER_EMAIL} is the sandbox's owner.`)
  }

  const owner = { email: OWNER_EMAIL, password: randomBytes(12).toString('hex') }
  const account = await prepareUser({ name: ownerName, ...owner })
  const founded = await createOrganization(services, await insertUser(services.db, account), organizationName)
  const { organizationId, actor } = founded

  for (const { email, name = email, role = 'member' } of people.filter(({ email }) => email !== OWNER_EMAIL)) {
    await services.ledger.change(organizationId, async (tx) => {
      const user = await insertUser(tx.db, { ...account, id: newId('user'), name, email })
      await addMember(tx, actor, { userId: user.id, role })
    })
  }
  return { ...founded, owner }
}
