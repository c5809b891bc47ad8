import { BASE_SEPOLIA } from '@/chains/networks'
import { readOffer } from '@/rails/x402/messages/read-challenge'
import { PAY_TO } from '@/testing/challenges'
import { OPERATOR, type TestAgent } from '@/testing/factories'
import { recordFindings } from '../check-seller'
import { toTerms } from '../endpoint'
import { saveSeller } from '../seller'

/** Lists an endpoint with the usual payee pinned, as if a check had found these offers. It calls nobody. */
export function addListedSeller(agent: TestAgent, href: string, accepts: unknown[], description = '') {
  const url = new URL(href)
  const offers = accepts.map((raw, index) => readOffer(raw, index, undefined))
  return agent.change(async (tx) => {
    const listing = { payTo: { [BASE_SEPOLIA]: [PAY_TO] } }
    const id = await saveSeller(tx, OPERATOR, {
      host: url.host,
      status: 'listed',
      listing,
      endpoints: [{ url, method: 'GET' }],
    })
    await recordFindings(tx, OPERATOR, id, [{ url: url.href, method: 'GET', terms: toTerms(offers, description) }])
    return id
  })
}
