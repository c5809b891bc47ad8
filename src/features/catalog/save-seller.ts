import type { Actor } from '@/core/audit'
import type { Seller } from '@/generated/prisma/client'
import type { LedgerTx } from '@/ledger/ledger'
import type { EndpointAddress } from './schemas'
import { addEndpoint, addSeller } from './seller'
import { type Listing, listSeller, suspendSeller } from './set-status'

/** A whole entry, as a config file gives it. */
export interface SellerDraft extends Pick<Seller, 'host' | 'status'> {
  listing?: Listing
  endpoints: EndpointAddress[]
}

/** Takes the steps that an admin would, and gives the entry's id. */
export async function saveSeller(tx: LedgerTx, actor: Actor, draft: SellerDraft): Promise<string> {
  const seller = await addSeller(tx, actor, draft.host)
  for (const endpoint of draft.endpoints) await addEndpoint(tx, actor, seller, endpoint)
  if (draft.listing) await listSeller(tx, actor, seller.id, draft.listing)
  if (draft.status === 'suspended') await suspendSeller(tx, actor, seller.id)
  return seller.id
}
