import { actorOf } from '@/core/caller'
import { fault } from '@/core/errors'
import type { LedgerTx } from '@/ledger/ledger'
import { startSession } from '@/platform/auth/session'
import { addMember, chooseOrganization } from '../people/membership'
import { tokenSchema } from '../people/token'
import { accountSchema, insertUser, type Person, prepareUser } from '../people/users'
import { publicProcedure } from '../procedures/builders'
import { requireInvitation } from './invitation'

// A new person chooses a name and a password. The address is the invitation's.
const inputSchema = accountSchema.omit({ email: true }).partial().extend({ token: tokenSchema })

async function join(tx: LedgerTx, person: Person, token: string): Promise<void> {
  // Read again under the lock, since it may have been used or revoked meanwhile.
  const { id, role } = await requireInvitation(tx.db, token, tx.now)
  await tx.db.invitation.delete({ where: { id } })
  await addMember(tx, actorOf({ type: 'person', user: person }), { userId: person.id, role, invitationId: id })
}

export const accept = publicProcedure.input(inputSchema).mutation(async ({ ctx, input: { token, name, password } }) => {
  const { ledger } = ctx.services
  const { organizationId, email } = await requireInvitation(ctx.db, token, await ledger.now())
  const session = await ctx.readSession()
  if (session?.user.email === email) {
    await ledger.record(organizationId, (tx) => join(tx, session.user, token))
    await chooseOrganization(ctx.db, session, organizationId)
    return { organizationId }
  }

  // The inviter also holds the link, so it proves nothing about who owns an account.
  if (await ctx.db.user.count({ where: { email } }))
    throw fault('forbidden', 'sign_in_required', `This invitation is for ${email}. Sign in with that address first.`)
  if (name === undefined || password === undefined)
    throw fault('invalid', 'invalid_request', 'Give a name and a password for the new account.')
  const user = await prepareUser({ name, email, password })
  await ledger.record(organizationId, async (tx) => join(tx, await insertUser(tx.db, user), token))
  await startSession(ctx.services, { email, password }, ctx.request.headers, ctx.responseHeaders)
  return { organizationId }
})
