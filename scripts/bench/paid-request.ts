import { ExactEvmScheme } from '@x402/evm/exact/client'
import { wrapFetchWithPayment as wrapOfficially, x402Client } from '@x402/fetch'
import { BudgetbrakeClient, wrapFetchWithPayment } from '@/client/library'
import type { Bench, Installation } from './bench'
import { inTurns, measure, measureAuthorize, type Sample } from './load'
import { printFigures, printRatio } from './print'
import { WALLET } from './seed'

const SECONDS = 3

export async function openMarket(bench: Bench): Promise<Installation & { paidUrl: string }> {
  const seller = await bench.spawn(['--import', 'tsx', 'scripts/bench/instant-seller.ts'])
  return { ...(await bench.fresh({ sellerHost: new URL(seller.url).host })), paidUrl: `${seller.url}/weather` }
}

/** One buyer makes one purchase after another. */
export function measureBuying(pay: () => Promise<Response>): Promise<Sample> {
  return measure(1, SECONDS, async () => {
    const response = await pay()
    const body = await response.text()
    if (!response.ok) throw new Error(`A purchase failed with ${response.status}: ${body}`)
  })
}

export function officialFetch(): (url: string) => Promise<Response> {
  return wrapOfficially(fetch, new x402Client().register('eip155:*', new ExactEvmScheme(WALLET)))
}

export async function benchPaidRequest(bench: Bench): Promise<void> {
  const { url, seeded, paidUrl } = await openMarket(bench)
  const client = new BudgetbrakeClient({ account: WALLET, serverUrl: url, agentKey: seeded.keys[0] })
  const buyWith = (pay: (url: string) => Promise<Response>) => (): Promise<Sample> => measureBuying(() => pay(paidUrl))
  const { official, ours, authorize } = await inTurns({
    official: buyWith(officialFetch()),
    ours: buyWith(wrapFetchWithPayment(fetch, client)),
    authorize: () => measureAuthorize(url, seeded.keys, 1, SECONDS),
  }).finally(() => client.close())
  printFigures({ '@x402/fetch': official, 'budgetbrake/client': ours, 'authorize, 1 connection': authorize })
  printRatio('authorize round trips that a paid request takes more', (ours.p50Ms - official.p50Ms) / authorize.p50Ms)
}
