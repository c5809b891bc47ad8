import type { Actor } from '@/core/audit'
import { actorOf, type MemberCaller } from '@/core/caller'
import { fault } from '@/core/errors'
import { may, type Permission, PERMISSIONS, type Role } from '@/core/roles'
import type { Work } from '@/ledger/ledger'
import type { SignedIn } from '@/platform/auth/session'
import { readActiveMember } from '../people/membership'
import type { AppContext } from './context'

export interface TeamVisibility {
  /** The teams that a viewer or a member is in. Undefined for roles that see every team. */
  visibleTeamIds: string[] | undefined
}

export function seesTeam({ visibleTeamIds }: TeamVisibility, teamId: string): boolean {
  return visibleTeamIds?.includes(teamId) ?? true
}

/** The organization that a call acts on, and who acts in it. */
export interface Tenant extends TeamVisibility {
  organizationId: string
  caller: MemberCaller
  /** The caller, as audit events record them. */
  actor: Actor
  ledger: {
    now(): Promise<Date>
    /** For a change to anything that a payment's decision reads, such as a policy or a freeze. */
    change<Result>(work: Work<Result>): Promise<Result>
    /** For any other change that is audited. */
    record<Result>(work: Work<Result>): Promise<Result>
  }
}

/** Names the organization that the caller's page shows. Another tab may have switched the session to a different one. */
const ORGANIZATION_HEADER = 'x-budgetbrake-organization'

export async function enterTenant(ctx: AppContext, session: SignedIn, permission: Permission): Promise<Tenant> {
  const member = await readActiveMember(ctx.db, session)
  const meant = ctx.request.headers.get(ORGANIZATION_HEADER)
  if (member && meant && meant !== member.organizationId)
    throw fault('conflict', 'organization_changed', 'You have switched to another organization. Reload the page.')
  requirePermission(member, permission)

  // The permission is checked again under the lock, since the person can lose their role while they wait for it.
  const ifStillPermitted =
    <Result>(work: Work<Result>): Work<Result> =>
    async (tx) => {
      requirePermission(await tx.db.member.findUnique({ where: { id: member.id } }), permission)
      return work(tx)
    }
  const { ledger } = ctx.services
  const { organizationId } = member
  const caller: MemberCaller = { type: 'person', user: session.user, member }
  const teams = may(member.role, 'readAll')
    ? undefined
    : await ctx.db.teamMember.findMany({ where: { memberId: member.id } })
  return {
    organizationId,
    caller,
    actor: actorOf(caller),
    visibleTeamIds: teams?.map(({ teamId }) => teamId),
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
