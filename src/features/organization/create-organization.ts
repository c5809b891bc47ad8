import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { actorOf } from '@/core/caller'
import { fault } from '@/core/errors'
import { type Language, languageSchema } from '@/core/languages'
import type { Role } from '@/core/roles'
import { nameSchema } from '@/core/schemas'
import type { LedgerTx } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'
import type { Settings } from '@/platform/settings'
import { addMember, chooseOrganization } from '../people/membership'
import type { Person } from '../people/users'
import { personProcedure } from '../procedures/builders'

const MAX_OWNED_ORGANIZATIONS = 100

export interface Founded {
  organizationId: string
  memberId: string
  actor: Actor
}

/** The first work of a new organization's ledger. */
export async function foundOrganization(
  tx: LedgerTx,
  owner: Person,
  name: string,
  language?: Language,
): Promise<Founded> {
  const { organizationId } = tx
  if (language) await tx.db.organization.update({ where: { id: organizationId }, data: { language } })
  const actor = actorOf({ type: 'person', user: owner })
  tx.audit({ type: 'organization.created', actor, subjectId: organizationId, data: { name } })
  const member = await addMember(tx, actor, { userId: owner.id, role: 'owner' })
  return { organizationId, memberId: member.id, actor }
}

export function createOrganization(
  { ledger }: Services,
  owner: Person,
  name: string,
  language?: Language,
): Promise<Founded> {
  return ledger.open(name, (tx) => foundOrganization(tx, owner, name, language))
}

/** An owner can invite anyone, so with sign-up closed only those who already have that power get more of it. */
export function mayCreateOrganization({ openSignUp }: Settings, memberships: { role: Role }[]): boolean {
  return openSignUp || memberships.some(({ role }) => role === 'owner')
}

const inputSchema = z.strictObject({ name: nameSchema, language: languageSchema.optional() })

export const create = personProcedure.input(inputSchema).mutation(async ({ ctx, input }) => {
  const owned = await ctx.db.member.findMany({ where: { userId: ctx.session.user.id, role: 'owner' } })
  if (!mayCreateOrganization(ctx.services.settings, owned))
    throw fault('forbidden', 'forbidden', 'On this server, only an owner of an organization can create another.')
  if (owned.length >= MAX_OWNED_ORGANIZATIONS)
    throw fault('conflict', 'too_many_organizations', `A person can own ${MAX_OWNED_ORGANIZATIONS} organizations.`)
  const { organizationId } = await createOrganization(ctx.services, ctx.session.user, input.name, input.language)
  await chooseOrganization(ctx.db, ctx.session, organizationId)
  return { organizationId }
})
