import type { z } from 'zod'
import { languageSchema } from '@/core/languages'
import { nameSchema } from '@/core/schemas'
import type { Work } from '@/ledger/ledger'
import { startSession } from '@/platform/auth/session'
import { foundOrganization } from '../organization/create-organization'
import { accountSchema, insertUser, prepareUser } from '../people/users'
import type { AppContext } from '../procedures/context'

export const registrationSchema = accountSchema.extend({
  organizationName: nameSchema,
  language: languageSchema.optional(),
})

/** Makes a person and their organization, both or neither, and signs them in. */
export async function register(
  { services, request, responseHeaders }: AppContext,
  { organizationName, language, ...account }: z.output<typeof registrationSchema>,
  check?: Work<void>,
): Promise<{ organizationId: string }> {
  const user = await prepareUser(account)
  const { organizationId } = await services.ledger.open(organizationName, async (tx) => {
    await check?.(tx)
    return foundOrganization(tx, await insertUser(tx.db, user), organizationName, language)
  })
  await startSession(services, account, request.headers, responseHeaders)
  return { organizationId }
}
