import type { Actor } from '@/core/audit'
import type { CdpConnection } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Settings } from '@/platform/settings'
import { type CdpCredentials, sealCredentials, unsealCredentials } from '@/rails/x402/cdp/connection'

export interface CdpConnectionView {
  /** The end of the key's id. */
  keyHint: string
  connectedAt: string
}

export function toConnectionView(settings: Settings, stored: CdpConnection): CdpConnectionView {
  const { apiKeyId } = unsealCredentials(settings, stored.organizationId, stored.encryptedSecrets)
  return { keyHint: `…${apiKeyId.slice(-4)}`, connectedAt: stored.connectedAt.toISOString() }
}

/** Connects the organization, or replaces its credentials. */
export async function connectCdp(
  tx: LedgerTx,
  settings: Settings,
  actor: Actor,
  credentials: CdpCredentials,
): Promise<CdpConnectionView> {
  const { db, organizationId } = tx
  const where = { organizationId }
  const type = (await db.cdpConnection.count({ where })) ? 'cdp.updated' : 'cdp.connected'
  const fields = { encryptedSecrets: sealCredentials(settings, organizationId, credentials), connectedAt: tx.now }
  const stored = await db.cdpConnection.upsert({ where, create: { ...where, ...fields }, update: fields })
  const view = toConnectionView(settings, stored)
  tx.audit({ type, actor, data: { keyHint: view.keyHint } })
  return view
}
