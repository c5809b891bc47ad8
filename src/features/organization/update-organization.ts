import { z } from 'zod'
import type { Actor } from '@/core/audit'
import { languageSchema } from '@/core/languages'
import { nameSchema, wholeNumberSchema } from '@/core/schemas'
import type { LedgerTx } from '@/ledger/ledger'
import { ownerProcedure } from '../procedures/builders'
import { changesBetween } from '../procedures/changes'
import { type OrganizationView, toOrganizationView } from './view'

export const approvalLifetimeSchema = wholeNumberSchema.refine(
  (minutes) => minutes >= 5 && minutes <= 24 * 60,
  'must be from 5 minutes to 24 hours (1440 minutes)',
)

const inputSchema = z.strictObject({
  name: nameSchema.optional(),
  language: languageSchema.optional(),
  approvalLifetimeMinutes: approvalLifetimeSchema.optional(),
})

export async function updateOrganization(
  tx: LedgerTx,
  actor: Actor,
  { name, language, approvalLifetimeMinutes }: z.output<typeof inputSchema>,
): Promise<OrganizationView> {
  const where = { id: tx.organizationId }
  const data = { name, language, approvalLifetimeSeconds: approvalLifetimeMinutes && approvalLifetimeMinutes * 60 }
  const before = toOrganizationView(await tx.db.organization.findUniqueOrThrow({ where }))
  const after = toOrganizationView(await tx.db.organization.update({ where, data }))
  const changes = changesBetween(before, after)
  if (changes.length > 0) tx.audit({ type: 'organization.updated', actor, subjectId: after.id, data: { changes } })
  return after
}

export const update = ownerProcedure
  .input(inputSchema)
  .mutation(({ ctx, input }) => ctx.ledger.change((tx) => updateOrganization(tx, ctx.actor, input)))
