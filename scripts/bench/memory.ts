import { execFileSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { mcpLaunch, startMcpAgent } from '@/sandbox/mcp-agent'
import { fetchCookie } from '@/sandbox/sign-in'
import type { Bench } from './bench'
import { measure, measureAuthorize, summarize } from './load'
import { openMarket } from './paid-request'
import { OWNER, WALLET, WALLET_KEY } from './seed'

const MINUTES = 10
const PAGES = ['/app', '/app/payments', '/app/agents', '/api/trpc/payments.list', '/api/trpc/audit.list']

function megabytesOf(pid: number | null): number {
  return Math.round(Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' })) / 1024)
}

/** Agents flood `authorize`, an MCP server buys ten times a second, and someone opens a page each second. */
export async function benchMemory(bench: Bench): Promise<void> {
  const { url, pid, seeded, paidUrl } = await openMarket(bench)
  const cookie = await fetchCookie(url, OWNER)
  const agent = { id: '', key: seeded.keys[0] ?? '', walletAddress: WALLET.address, walletKey: WALLET_KEY }
  const mcp = await startMcpAgent(mcpLaunch(url, agent))
  bench.defer(mcp.close)
  const buy = async (): Promise<void> => {
    const [answer] = await Promise.all([mcp.call('fetch_paid', { url: paidUrl }), sleep(100)])
    if (answer.status !== 'paid') throw new Error(`A purchase failed: ${JSON.stringify(answer)}`)
  }
  let visits = 0
  const visit = async (): Promise<void> => {
    const [response] = await Promise.all([
      fetch(url + PAGES[visits++ % PAGES.length], { headers: { cookie } }),
      sleep(1000),
    ])
    const text = await response.text()
    if (!response.ok) throw new Error(`${response.url} failed: ${text}`)
  }

  const rows: Record<string, object> = {}
  for (let minute = 1; minute <= MINUTES; minute++) {
    const most = { 'server MB': 0, 'MCP server MB': 0 }
    const weigh = async (): Promise<void> => {
      most['server MB'] = Math.max(most['server MB'], megabytesOf(pid))
      most['MCP server MB'] = Math.max(most['MCP server MB'], megabytesOf(mcp.pid))
      await sleep(2000)
    }
    const [flood] = await Promise.all([
      measureAuthorize(url, seeded.keys, 64, 60),
      ...[buy, visit, weigh].map((work) => measure(1, 60, work)),
    ])
    rows[`minute ${minute}`] = { ...most, 'authorize per second': Math.round(summarize([flood]).perSecond) }
  }
  console.table(rows)
}
