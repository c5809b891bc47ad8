import { walletAddressOf, walletIndexOf } from '@/chains/gateway-wallet'
import { type Address, NETWORKS } from '@/chains/networks'
import { type Fault, fault } from '@/core/errors'
import type { GatewayAccount } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { Queries } from '@/platform/database'
import type { Settings } from '@/platform/settings'
import { type MethodSettings, networksOf } from '@/rails/policy'

// The wallet that an organization's gateway agents share. Until the recovery phrase has been printed, an agent that may
// pay on a real network is not given the address at all. So no view, event or payment can show it for real money.

export function requireGatewayWallets({ gatewayWallets }: Settings): void {
  if (gatewayWallets) return
  const message = 'Gateway wallets are off on this server. Its operator turns them on with BUDGETBRAKE_GATEWAY_WALLETS.'
  throw fault('forbidden', 'gateway_wallets_off', message)
}

export function phraseNotSaved(): Fault {
  const message =
    'The gateway wallet takes no real money until its recovery phrase is written down. ' +
    'The operator prints it with: budgetbrake gateway phrase'
  return fault('conflict', 'phrase_not_saved', message)
}

export function gatewayAddress(): Fault {
  return fault('conflict', 'gateway_address', 'This address is a gateway wallet, which only the mode gateway can use.')
}

export function readAccount(db: Queries): Promise<GatewayAccount | null> {
  return db.gatewayAccount.findUnique({ where: { id: 1 } })
}

/** Whether an agent with this policy may have the gateway wallet's address. */
export function mayHaveAddress(account: Pick<GatewayAccount, 'phraseSavedAt'>, policy: MethodSettings): boolean {
  return account.phraseSavedAt !== null || networksOf(policy).every((id) => NETWORKS[id].money === 'test')
}

/** The address for a gateway agent with this policy. Null until a gateway has called, and while it is withheld. */
export async function findGatewayAddress(tx: LedgerTx, policy: MethodSettings): Promise<string | null> {
  const account = await readAccount(tx.db)
  if (!account) return null
  // Stored even while it is withheld, so that a collision is refused now and the phrase is printed with its path.
  const address = await storeWallet(tx, account)
  return mayHaveAddress(account, policy) ? address : null
}

async function storeWallet({ db, organizationId, now }: LedgerTx, { publicKey }: GatewayAccount): Promise<string> {
  const stored = await db.gatewayWallet.findUnique({ where: { organizationId } })
  if (stored) return stored.address
  const address: Address = walletAddressOf(publicKey, organizationId)
  if (await db.agent.count({ where: { walletAddress: address, archivedAt: null } })) {
    const message = "An agent has this organization's gateway wallet registered as its own. Ask the server's operator."
    throw fault('conflict', 'gateway_wallet_taken', message)
  }
  const data = { organizationId, address, pathIndex: walletIndexOf(organizationId), createdAt: now }
  if ((await db.gatewayWallet.createMany({ data, skipDuplicates: true })).count > 0) return address
  const message =
    "This organization's id gives the same gateway wallet as another's. Use another wallet mode, or a new organization."
  throw fault('conflict', 'gateway_wallet_taken', message)
}

/** Whether the address is any organization's gateway wallet. */
export async function isGatewayAddress(db: Queries, address: string): Promise<boolean> {
  return (await db.gatewayWallet.count({ where: { address } })) > 0
}
