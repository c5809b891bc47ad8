import type { Actor } from '@/core/audit'
import { fault } from '@/core/errors'
import type { LedgerTx } from '@/ledger/ledger'
import { adminProcedure, noInputSchema } from '../procedures/builders'
import { readRestoreWaits, type RestoreWait } from './restore-waits'
import { type OrganizationView, toOrganizationView } from './view'

const WAITING_FOR: Record<RestoreWait, string> = {
  stripe: 'an owner to connect Stripe again, since its connection went with the lost secret',
  chain: 'the indexer to read the chain until 5 minutes after the restore',
  cards: "a server to read Stripe's cards",
  refunds: "a server to read Stripe's refunds",
}

/** `force` is the operator's way out where a restored organization's chain or Stripe account cannot be read. */
export async function setOrganizationFrozen(
  tx: LedgerTx,
  actor: Actor,
  { frozen, force }: { frozen: boolean; force?: boolean },
): Promise<OrganizationView> {
  const where = { id: tx.organizationId }
  const organization = await tx.db.organization.findUniqueOrThrow({ where })
  if (frozen === (organization.frozenAt !== null)) return toOrganizationView(organization)
  const waits = await readRestoreWaits(tx.db, organization)
  if (waits.length > 0 && !force) {
    const what = waits.map((wait) => WAITING_FOR[wait]).join(', and for ')
    throw fault('conflict', 'not_caught_up', `The restored books have not caught up. They wait for ${what}.`)
  }
  const data = waits.length > 0 ? { cause: 'not_caught_up', waits } : undefined
  tx.audit({ type: frozen ? 'organization.frozen' : 'organization.unfrozen', actor, subjectId: organization.id, data })
  const change = { frozenAt: frozen ? tx.now : null, restoredAt: null }
  return toOrganizationView(await tx.db.organization.update({ where, data: change }))
}

export const freeze = adminProcedure
  .input(noInputSchema)
  .mutation(({ ctx }) => ctx.ledger.change((tx) => setOrganizationFrozen(tx, ctx.actor, { frozen: true })))

export const unfreeze = adminProcedure.input(noInputSchema).mutation(({ ctx }) =>
  ctx.ledger.change(async (tx) => {
    // A restore brings back any admin who was removed since the backup.
    const { restoredAt } = await tx.db.organization.findUniqueOrThrow({ where: { id: tx.organizationId } })
    if (restoredAt && ctx.caller.member.role !== 'owner')
      throw fault('forbidden', 'forbidden', 'After a restore, only an owner can unfreeze the organization.')
    return setOrganizationFrozen(tx, ctx.actor, { frozen: false })
  }),
)
