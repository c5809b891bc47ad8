import { findX402Network, NETWORKS } from '@/chains/networks'
import type { RawChallenges } from '@/rails/paid-request/messages/offers'
import type { StoredOffer } from './endpoint'

interface Resource {
  url: string
  description: string
}

/** A 402 that names an endpoint's stored offers, for a dry run. `offers` has them in the order in which it is read. */
export async function asChallenges(
  stored: StoredOffer[],
  resource: Resource,
): Promise<RawChallenges & { offers: StoredOffer[] }> {
  const [x402, onTempo] = [stored.filter(({ mpp }) => !mpp), stored.filter(({ mpp }) => mpp)]
  const accepts = x402.map(({ network, payTo, amountMicros: amount }) => {
    return { scheme: 'exact', network, payTo, amount, asset: findX402Network(network)?.usdc.address }
  })
  return {
    offers: [...x402, ...onTempo],
    paymentRequired: { x402Version: 2, resource, accepts },
    wwwAuthenticate: onTempo.length > 0 ? await toMppHeader(onTempo, resource) : undefined,
  }
}

async function toMppHeader(offers: StoredOffer[], { url, description }: Resource): Promise<string> {
  const { Challenge } = await import('mppx')
  const challenges = offers.map(({ network, payTo, amountMicros, mpp }) => {
    const splits = mpp?.splits.map((split) => ({ recipient: split.payTo, amount: split.amountMicros }))
    const methodDetails = { chainId: NETWORKS[network].chainId, feePayer: mpp?.sponsored, splits }
    const request = { amount: amountMicros, currency: mpp?.token, recipient: payTo, description, methodDetails }
    return Challenge.serialize({ id: 'dry-run', realm: new URL(url).host, method: 'tempo', intent: 'charge', request })
  })
  return challenges.join(', ')
}
