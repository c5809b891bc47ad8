import { hashPassword } from 'better-auth/crypto'
import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import type { Services } from '@/ledger/services'
import type { Queries } from '@/platform/database'
import { passwordSchema, type Person } from './users'

/** Sets a person's password and ends their sessions. The reset is audited in each of their organizations. */
export async function resetPassword(
  { db, ledger }: Services,
  actor: Actor,
  given: { email: string; password: string },
): Promise<Person> {
  const problem = passwordSchema.safeParse(given.password).error?.issues[0]
  if (problem) throw fault('invalid', 'invalid_request', `The password ${problem.message}.`)
  const where = { email: given.email.trim().toLowerCase() }
  const user = await db.user.findUnique({ where, include: { memberships: true } })
  if (!user) throw fault('not_found', 'not_found', `Nobody signs in as ${JSON.stringify(given.email)}.`)
  const { id: userId, name, email, memberships } = user

  const password = await hashPassword(given.password)
  async function store(queries: Queries): Promise<void> {
    await queries.account.updateMany({ where: { userId, providerId: 'credential' }, data: { password } })
    await queries.session.deleteMany({ where: { userId } })
  }
  // Write the audit events first, so that a crash cannot leave a reset that is missing from an organization's audit.
  for (const { id, organizationId } of memberships) {
    const event = { type: 'member.password_reset' as const, actor, subjectId: id, data: { name, email } }
    await ledger.record(organizationId, (tx) => Promise.resolve(tx.audit(event)))
  }
  await db.$transaction(store)
  return { id: userId, name, email }
}
