import type { Actor } from '@/core/audit'
import type { LedgerTx } from '@/ledger/transaction'
import { adminProcedure } from '../procedures/builders'
import { type OrganizationView, toOrganizationView } from './view'

export async function setOrganizationFrozen(
  tx: LedgerTx,
  actor: Actor,
  { frozen }: { frozen: boolean },
): Promise<OrganizationView> {
  const where = { id: tx.organizationId }
  const organization = await tx.db.organization.findUniqueOrThrow({ where })
  if (frozen === (organization.frozenAt !== null)) return toOrganizationView(organization)
  tx.audit({ type: frozen ? 'organization.frozen' : 'organization.unfrozen', actor, subjectId: organization.id })
  return toOrganizationView(await tx.db.organization.update({ where, data: { frozenAt: frozen ? tx.now : null } }))
}

export const freeze = adminProcedure.mutation(({ ctx }) =>
  ctx.ledger.change((tx) => setOrganizationFrozen(tx, ctx.actor, { frozen: true })),
)

export const unfreeze = adminProcedure.mutation(({ ctx }) =>
  ctx.ledger.change((tx) => setOrganizationFrozen(tx, ctx.actor, { frozen: false })),
)
