import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { median } from 'es-toolkit'
import { encodeFunctionData, type Hex, parseAbi } from 'viem'
import { BASE, BASE_SEPOLIA, NETWORKS, TEMPO } from '@/chains/networks'
import { toSignable } from '@/client/schemes/x402'
import { MICROS_PER_USD } from '@/core/money'
import { SECOND_MS } from '@/core/time'
import { type LocalChain, startChain } from '@/sandbox/chain'
import { NETWORK, USDC } from '@/sandbox/chain-client'
import { challenge, offer, SELLER_URL } from '@/testing/challenges'
import { agentClient } from '@/testing/factories'
import { computeChain } from '../../indexer/testing/computed-chain'
import { countCatchUp, countIdle, statedLimit } from '../../indexer/testing/count-requests'
import { rangeLimit, serveProxy } from '../../indexer/testing/rpc-proxy'
import type { Bench, Installation } from './bench'
import { measureAuthorize, summarize } from './load'
import { printRatio } from './print'
import { WALLET } from './seed'

const PAYMENTS = 5000
const PER_TRANSACTION = 100
const MULTICALL = '0xcA11bde05977b3631167028862bE2a173976CA11'
const MULTICALL_ABI = parseAbi(['function tryAggregate(bool requireSuccess, (address target, bytes data)[] calls)'])

const IDLE_POLLS = 1000
/** A week at one block in 2 seconds. A week of 200 ms blocks is ten times as many. */
const CATCH_UP_BLOCKS = 302_400

/** Has one of the agents, taken in turn, ask for a payment, and gives what it would sign. */
async function allowPayment({ url, seeded }: Installation, turn: number): Promise<ReturnType<typeof toSignable>> {
  const paymentRequired = challenge([offer({ maxTimeoutSeconds: 300 })])
  const request = { idempotencyKey: randomUUID(), url: SELLER_URL, method: 'GET', paymentRequired } as const
  const answer = await agentClient(url, seeded.keys[turn % seeded.keys.length] ?? '').authorize.mutate(request)
  if (answer.decision !== 'allow' || answer.protocol !== 'x402') throw new Error('A payment was not allowed')
  return toSignable(NETWORK, answer.typedData.message)
}

async function untilAllClosed({ services: { db } }: Installation): Promise<void> {
  while (await db.payment.findFirst({ where: { closedAt: null }, select: { id: true } })) await sleep(250)
}

/** Allows payments, and spends them on the chain. */
async function payOnChain(installation: Installation, chain: LocalChain): Promise<void> {
  const spending = async (_: unknown, index: number): Promise<{ target: Hex; data: Hex }> => {
    const signable = await allowPayment(installation, index)
    const { from, to, value, validAfter, validBefore, nonce } = signable.message
    const args = [from, to, value, validAfter, validBefore, nonce, await WALLET.signTypedData(signable)] as const
    return {
      target: USDC.address,
      data: encodeFunctionData({ abi: USDC.abi, functionName: 'transferWithAuthorization', args }),
    }
  }
  const account = await chain.fundedAccount()
  await chain.mint(WALLET.address, 1000n * MICROS_PER_USD)
  for (let made = 0; made < PAYMENTS; made += PER_TRANSACTION) {
    const calls = await Promise.all(Array.from({ length: PER_TRANSACTION }, spending))
    const data = encodeFunctionData({ abi: MULTICALL_ABI, functionName: 'tryAggregate', args: [true, calls] })
    await chain.mined(await chain.client.sendTransaction({ account, to: MULTICALL, data, gas: 20_000_000n }))
  }
}

async function measureSettling(bench: Bench): Promise<void> {
  const chain = await startChain()
  const settings = { BUDGETBRAKE_RPC_BASE_SEPOLIA: chain.rpcUrl, BUDGETBRAKE_CONFIRMATION_SECONDS: '0' }
  bench.defer(chain.stop)
  const installation = await bench.fresh({ settings })
  const { url, seeded, services, environment } = installation
  await payOnChain(installation, chain)

  const indexer = bench.start(['dist/cli.js', 'indexer'], environment)
  await untilAllClosed(installation)
  await indexer.stop()
  await chain.stop()
  // From its first booking to its last, which leaves out the start of its process.
  const { rows } = await services.pool.query<{ settled: number; perSecond: number }>(`
    SELECT count(*)::int AS settled, count(*) FILTER (WHERE closed_at > first) / extract(epoch FROM max(closed_at) - min(first))::float8 AS "perSecond"
    FROM (SELECT closed_at, min(closed_at) OVER () AS first FROM payments WHERE status = 'settled') settled`)
  if (rows[0]?.settled !== PAYMENTS) throw new Error('Not every payment settled')

  const authorize = summarize([await measureAuthorize(url, seeded.keys, 64, 6)])
  console.table({
    'settled per second': Math.round(rows[0].perSecond),
    'authorize per second': Math.round(authorize.perSecond),
  })
  printRatio("the indexer's rate, of authorize's", rows[0].perSecond / authorize.perSecond)
}

const toSeconds = (ms: number): number => Number((ms / SECOND_MS).toFixed(1))

/** With the default settings, on computed chains whose clock jumps over the indexer's waits. */
async function countRequests(bench: Bench): Promise<void> {
  const { db, settings } = (await bench.install()).services
  await db.wallet.deleteMany()
  const base = { network: NETWORKS[BASE], blockMs: 200 }
  const providers = {
    'Base, 500-block limit': { ...base, maxBlocks: 500 },
    'Base Sepolia, 200-block limit': { ...base, network: NETWORKS[BASE_SEPOLIA], maxBlocks: 200 },
    'Tempo, uneven 500 ms blocks': { network: NETWORKS[TEMPO], blockMs: 500, driftMs: 500, maxBlocks: 10_000 },
    'Base, 10-block limit': { ...base, maxBlocks: 10 },
  }
  const idle: Record<string, object> = {}
  for (const [name, provider] of Object.entries(providers)) {
    const { requestsPerMonth, oldestBalanceMs, slowestFlagMs } = await countIdle(settings, provider, IDLE_POLLS)
    idle[name] = {
      'idle requests in 31 days': requestsPerMonth,
      'oldest balance s': toSeconds(oldestBalanceMs),
      'slowest flag s': toSeconds(slowestFlagMs),
    }
  }
  console.table(idle)

  const catchUp: Record<string, object> = {}
  for (const [name, keptStates] of Object.entries({ 'an archive node': undefined, 'a pruning node': 128 })) {
    const provider = { ...base, blockMs: 2000, maxBlocks: 10, keptStates }
    const { requests, flagged, addsUp } = await countCatchUp(settings, provider, CATCH_UP_BLOCKS)
    if (flagged !== 10 || !addsUp) throw new Error('The catch-up missed a transfer')
    catchUp[name] = { [`requests for ${CATCH_UP_BLOCKS} blocks, 10 at a time`]: requests }
  }
  console.table(catchUp)
}

/** The built indexer in real time, on 200 ms blocks, at a provider that takes 5 blocks and 150 ms a request. */
async function measureKeepingUp(bench: Bench): Promise<void> {
  const chain = computeChain(NETWORK, Date.now, { blockMs: 200 })
  const limited = rangeLimit(5, statedLimit(5), chain.answer)
  const provider = await serveProxy('', (...asked) => sleep(150).then(() => limited(...asked)))
  bench.defer(provider.stop)
  const installation = await bench.fresh({ settings: { BUDGETBRAKE_RPC_BASE_SEPOLIA: provider.url } })
  const { db } = installation.services
  const indexer = bench.start(['dist/cli.js', 'indexer'], installation.environment)
  while (!(await db.wallet.findFirst({ where: { balanceAt: { not: null } } }))) await sleep(250)
  // The first payment comes just before an idle poll is due, when the most blocks are unread.
  await sleep(30 * SECOND_MS)

  const behind: number[] = []
  for (let turn = 0; turn < 60; turn++) {
    const { to, value, nonce } = (await allowPayment(installation, turn)).message
    chain.send({ from: WALLET.address.toLowerCase() as Hex, to: to.toLowerCase() as Hex, micros: value, nonce })
    await sleep(2 * SECOND_MS)
    behind.push(chain.head() - Number((await db.wallet.findFirstOrThrow()).cursorBlock))
  }
  await untilAllClosed(installation)
  await indexer.stop()
  const payments = await db.payment.findMany({ where: { status: 'settled' }, orderBy: { createdAt: 'asc' } })
  if (payments.length !== behind.length) throw new Error('Not every payment settled')
  const settleMs = payments.map(({ createdAt, closedAt }) => Number(closedAt) - Number(createdAt))
  console.table({
    'settled after s, the first': toSeconds(settleMs[0] ?? NaN),
    'settled after s, the median': toSeconds(median(settleMs)),
    'settled after s, the slowest': toSeconds(Math.max(...settleMs)),
    'most blocks behind the head in the second minute, 50 unconfirmed': Math.max(...behind.slice(30)),
  })
}

export async function benchIndexer(bench: Bench): Promise<void> {
  await measureSettling(bench)
  await countRequests(bench)
  await measureKeepingUp(bench)
}
