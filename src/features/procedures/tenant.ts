import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import { may, type Permission, PERMISSIONS, type Role } from '@/core/roles'
import type { Work } from '@/ledger/ledger'
import type { SignedIn } from '@/platform/auth/session'
import { readActiveMember } from '../people/membership'
import { userActor } from '../people/users'
import type { AppContext } from './context'
import { readSight, type Sight } from './sight'

/** The organization that a call acts on, and who acts in it. */
export interface Tenant extends Sight {
  organizationId: string
  member: { id: string; role: Role }
  actor: Actor
  ledger: {
    now(): Promise<Date>
    /** For whatever a decision reads. */
    change<Result>(work: Work<Result>): Promise<Result>
    record<Result>(work: Work<Result>): Promise<Result>
  }
}

/** Names the organization that the caller has in mind, which another tab may have switched away from. */
const ORGANIZATION_HEADER = 'x-budgetbrake-organization'

export async function enterTenant(ctx: AppContext, session: SignedIn, permission: Permission): Promise<Tenant> {
  const member = await readActiveMember(ctx.db, session)
  const meant = ctx.request.headers.get(ORGANIZATION_HEADER)
  if (member && meant && meant !== member.organizationId)
    throw fault('conflict', 'organization_changed', 'You have switched to another organization. Reload the page.')
  requirePermission(member, permission)

  // Again under the lock, so that nothing is changed by a person whose role was taken while they waited for it.
  const ifStillPermitted =
    <Result>(work: Work<Result>): Work<Result> =>
    async (tx) => {
      requirePermission(await tx.db.member.findUnique({ where: { id: member.id } }), permission)
      return work(tx)
    }
  const { ledger } = ctx.services
  const { organizationId } = member
  return {
    organizationId,
    member,
    ...(await readSight(ctx.db, member)),
    actor: userActor(session.user),
    ledger: {
      now: () => ledger.now(),
      change: (work) => ledger.change(organizationId, ifStillPermitted(work)),
      record: (work) => ledger.record(organizationId, ifStillPermitted(work)),
    },
  }
}

function requirePermission<Member extends { role: Role }>(
  member: Member | null | undefined,
  permission: Permission,
): asserts member is Member {
  if (!member) throw fault('forbidden', 'no_organization', 'You belong to no organization. Ask an owner to invite you.')
  if (may(member.role, permission)) return
  const roles = new Intl.ListFormat('en', { type: 'disjunction' }).format(PERMISSIONS[permission])
  throw fault('forbidden', 'forbidden', `This needs the role ${roles}. Yours is ${member.role}.`)
}
