import { addMonths, monthOf } from '@/core/month'
import { fetchCookie } from '@/sandbox/sign-in'
import type { Bench, Installation } from './bench'
import { printCards } from './cards'
import { fillHistory } from './history'
import { measureSavings } from './savings'
import { OWNER } from './seed'
import { measureClose, measureStatement } from './statement'

const MONTH = addMonths(monthOf(new Date()), -1)

async function printCardsBesideReports(installation: Installation): Promise<void> {
  const { url, seeded } = installation
  const cookie = await fetchCookie(url, OWNER)
  const download = async (path: string): Promise<void> => {
    const response = await fetch(url + path, { headers: { cookie } })
    if (!response.ok) throw new Error(`${path} failed: ${await response.text()}`)
    await response.body?.pipeTo(new WritableStream())
  }
  const input = encodeURIComponent(JSON.stringify({ month: MONTH, money: 'real' }))
  console.log('While the report and the export run on the same server:')
  const reading = [
    () => download(`/api/trpc/savings.report?input=${input}`),
    () => download(`/api/statements/csv?month=${MONTH}&money=real&organization=${seeded.organizationId}`),
  ]
  for (const floodConnections of [0, 64]) await printCards(installation, floodConnections, reading)
}

export async function benchReports(bench: Bench): Promise<void> {
  for (const decisions of [100_000, 1_000_000]) {
    const installation = await bench.install()
    const { services, seeded } = installation
    await fillHistory(services, { organizationId: seeded.organizationId, month: MONTH, decisions })
    const figures = {
      ...(await measureSavings(services, seeded.organizationId, MONTH)),
      ...(await measureStatement(services, seeded.organizationId, MONTH)),
    }
    console.log(`A month of ${decisions} decisions:`)
    console.table(Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, Math.round(value)])))
    if (decisions === 1_000_000) await printCardsBesideReports(installation)
    console.table(await measureClose(services, seeded.organizationId, MONTH))
  }
}
