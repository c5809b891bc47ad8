import { z } from 'zod'
import { fault, notFound } from '@/core/errors'
import { idSchema } from '@/core/schemas'
import type { LedgerTx } from '@/ledger/ledger'
import { type Holder, RULE_SCOPES } from '@/policy/rules/rule'
import { type Reader, requireAgent, requireUnarchivedAgent } from '../agents/agent'
import { readVisibleTeams, requireTeam } from '../teams/team'

/** Names a holder of rules: an agent, a team or the organization. The organization needs no id. */
export const holderSchema = z.strictObject({ scope: z.enum(RULE_SCOPES), scopeId: idSchema.optional() })

/** The holder that a request names, if the reader may see it. It may be archived or deleted. */
export async function findHolder(reader: Reader, { scope, scopeId }: z.output<typeof holderSchema>): Promise<Holder> {
  if (scope === 'org') {
    if (scopeId && scopeId !== reader.organizationId) throw notFound('organization')
    return { scope, scopeId: reader.organizationId }
  }
  if (!scopeId) throw fault('invalid', 'invalid_request', `scopeId: must be the id of the ${scope}`)
  if (scope === 'agent') await requireAgent(reader, scopeId)
  else if (!(await readVisibleTeams(reader, [scopeId])).has(scopeId)) throw notFound('team')
  return { scope, scopeId }
}

/** Checks that the holder belongs to the organization, and is not archived or deleted. */
export async function requireHolder(tx: LedgerTx, { scope, scopeId: id }: Holder): Promise<void> {
  if (scope === 'agent') await requireUnarchivedAgent(tx, id)
  if (scope === 'team') await requireTeam(tx, id)
  if (scope === 'org' && id !== tx.organizationId) throw notFound('organization')
}
