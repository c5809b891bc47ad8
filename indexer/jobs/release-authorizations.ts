import type { X402Network } from '@/chains/networks'
import { type DuePayment, findDue, releaseUnused } from '@/rails/chain/lapses'
import type { Followed } from '@/rails/chain/wallets'
import type { Tip } from '../locate/source'
import { readUnused } from '../rpc/state'
import type { Pass } from './context'

/** Asks the confirmed block about each x402 payment that has run out. A spent nonce stays reserved until its log is found. */
export async function releaseAuthorizations(
  pass: Pass,
  network: X402Network,
  wallet: Followed,
  tip: Tip,
): Promise<void> {
  const { services, lostSince } = pass
  const { endpoint, confirmed } = tip
  let lost: Date | undefined
  let due: DuePayment[] = await findDue(services.db, wallet, confirmed)
  while (due.length > 0) {
    const nonces = due.map(({ reference }) => reference)
    const unused = await readUnused(endpoint, network, confirmed, wallet.address, nonces)
    const ids = due.filter(({ reference }) => unused.has(reference)).map(({ id }) => id)
    await releaseUnused(services, wallet, confirmed, ids)
    for (const { reference, createdAt } of due)
      if (!unused.has(reference) && (!lost || createdAt < lost)) lost = createdAt
    due = await findDue(services.db, wallet, confirmed, due.at(-1))
  }
  if (lost) lostSince.set(wallet.id, lost)
  else lostSince.delete(wallet.id)
}
