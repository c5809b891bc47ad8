import { actorOf, OPERATOR } from '@/core/caller'
import { endApprovals } from '@/ledger/approvals'
import type { LedgerTx } from '@/ledger/ledger'
import { endMandates } from '@/ledger/mandates'
import type { Services } from '@/ledger/services'

/** A backup freezes its organizations as it loads. The rest is done here, by whichever process opens it first. */
export async function finishRestores({ db, ledger }: Services): Promise<void> {
  const restoring = await db.organization.findMany({ where: { restoringFrom: { not: null } }, select: { id: true } })
  for (const { id } of restoring) await ledger.change(id, finishRestore)
}

async function finishRestore(tx: LedgerTx): Promise<void> {
  const { db, organizationId: id, now } = tx
  const { restoringFrom, refundsLostSince } = await db.organization.findUniqueOrThrow({ where: { id } })
  if (!restoringFrom) return
  await db.organization.update({
    where: { id },
    data: { restoringFrom: null, restoredAt: now, refundsLostSince: refundsLostSince ?? restoringFrom },
  })
  const data = { backupTakenAt: restoringFrom.toISOString() }
  tx.audit({ type: 'organization.restored', actor: actorOf(OPERATOR), subjectId: id, data })
  tx.audit({ type: 'organization.frozen', actor: actorOf(OPERATOR), subjectId: id, data: { cause: 'restored' } })
  await endApprovals(tx.books, () => true, 'restored', actorOf(OPERATOR))
  await endMandates(tx, {}, 'restored', actorOf(OPERATOR))
  await endInvitations(tx)
  // They have most likely been sent since.
  await db.unsentNotice.deleteMany({ where: { organizationId: id } })
  await forgetReadings(tx)
}

/** Any of them may have been used or revoked since. */
async function endInvitations(tx: LedgerTx): Promise<void> {
  const where = { organizationId: tx.organizationId }
  for (const { id, email, role } of await tx.db.invitation.findMany({ where }))
    tx.audit({
      type: 'invitation.revoked',
      actor: actorOf(OPERATOR),
      subjectId: id,
      data: { email, role, cause: 'restored' },
    })
  await tx.db.invitation.deleteMany({ where })
}

async function forgetReadings({ db, organizationId }: LedgerTx): Promise<void> {
  // The indexer gives a wallet a balance again once it has caught up.
  await db.wallet.updateMany({ where: { organizationId }, data: { balanceMicros: null, balanceAt: null } })
  // An authorization that was open may have grown since, so Stripe's list is read from the oldest of them.
  await db.$executeRaw`
    UPDATE card_cursors SET read_until = least(read_until, (
      SELECT min(created_at) FROM payments
      WHERE organization_id = ${organizationId} AND closed_at IS NULL AND method = 'stripe.card'))
    WHERE organization_id = ${organizationId}`
}
