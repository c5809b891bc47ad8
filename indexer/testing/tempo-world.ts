import { generatePrivateKey, privateKeyToAccount, privateKeyToAddress } from 'viem/accounts'
import { Transaction } from 'viem/tempo'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import type { Address } from '@/chains/networks'
import { formatUsd } from '@/core/money'
import { monthOf } from '@/core/month'
import { reconcileWallets } from '@/features/statements/wallets/reconcile-wallets'
import { inSnapshot } from '@/ledger/snapshot'
import { verifyBooks } from '@/ledger/verify'
import { signTempo } from '@/rails/mpp/messages/credential'
import type { TempoTerms } from '@/rails/mpp/messages/terms'
import { type LocalTempoChain, startTempoChain } from '@/sandbox/tempo/chain'
import { FAUCET_KEY, OUSD, PATH_USD, TEMPO_NETWORK } from '@/sandbox/tempo/chain-client'
import { spelledOut } from '@/testing/books'
import { type AgentOptions, startTestServer, type TestServer } from '@/testing/factories'
import { addMppAgent, type Charge, knowOnTempo } from '@/testing/mpp'
import { Follower } from '../follower'

export const PRICE = 500_000n
/** In each of the two tokens. */
export const FUNDS = 2_000_000n

export const RICH = { policy: { maxUsdPerTx: '10', dailyCapUsd: '50' } }
/** More than the wallet holds, so its transaction reverts. */
export const TOO_DEAR = 3_000_000n

export const newAddress = () => privateKeyToAddress(generatePrivateKey()).toLowerCase() as Address

/** One Tempo chain and one ledger for a file. It gives the function that makes a test's funded agent. */
export function useTempo() {
  let chain: LocalTempoChain
  let server: TestServer
  beforeAll(async () => {
    ;[chain, server] = await Promise.all([
      startTempoChain(),
      startTestServer({ BUDGETBRAKE_CONFIRMATION_SECONDS: '0', BUDGETBRAKE_IDLE_POLL_SECONDS: '0' }),
    ])
    await chain.client.setIntervalMining({ interval: 0 })
    await chain.client.setAutomine(true)
    // Time passes only when a test says so.
    await chain.client.setBlockTimestampInterval({ interval: 0 })
  })
  afterAll(async () => void (await Promise.all([chain.stop(), server.stop()])))
  return (options?: AgentOptions) => openTempo(chain, server, options)
}

async function openTempo(chain: LocalTempoChain, server: TestServer, options?: AgentOptions) {
  const { services } = server
  const { db } = services
  const { client } = chain
  const chainTime = async () => new Date(Number((await client.getBlock()).timestamp) * 1000)

  /** Moves both clocks. */
  async function skip(seconds: number) {
    const from = Math.max((await chainTime()).getTime(), server.clock.at?.getTime() ?? 0)
    await client.setNextBlockTimestamp({ timestamp: BigInt(from / 1000 + seconds) })
    await client.mine({ blocks: 1, interval: 0 })
    server.clock.at = await chainTime()
  }

  const walletKey = generatePrivateKey()
  for (const token of [OUSD, PATH_USD]) await chain.fund(privateKeyToAddress(walletKey), FUNDS, token)
  await skip(120)
  const agent = await addMppAgent(server, { ...options, walletKey })
  const { organizationId, walletAddress } = agent
  onTestFinished(async () => void (await db.wallet.deleteMany({ where: { organizationId } })))

  /** A new indexer, until it has nothing more to do. */
  async function catchUp(url = chain.rpcUrl, own = services) {
    const settings = { ...own.settings, rpcUrls: { ...own.settings.rpcUrls, [TEMPO_NETWORK.id]: [url] } }
    const follower = new Follower({ ...own, settings }, TEMPO_NETWORK, new AbortController().signal)
    for (let round = 0; round < 2; round++) while ((await follower.pass()) === 0);
  }

  const payment = ({ id }: { id: string }) => db.payment.findUniqueOrThrow({ where: { id } }).then(spelledOut)

  async function allow(charge: Charge = {}) {
    for (const { recipient } of charge.splits ?? []) await knowOnTempo(agent, recipient)
    const answer = await agent.pay(charge)
    if (answer.decision !== 'allow') throw new Error(`Not allowed: ${answer.reasons}`)
    const { id, terms, idempotencyKey } = await payment({ id: answer.intentId })
    return { id, idempotencyKey, terms: terms.mpp!.transaction }
  }

  /** Signs and broadcasts a payment, on its own terms unless they are changed. */
  async function send({ terms }: { terms: TempoTerms }, changes: Partial<TempoTerms> = {}) {
    const signed = await signTempo(privateKeyToAccount(walletKey), { ...terms, ...changes })
    if (!terms.sponsored) return chain.send(signed)
    const sponsor = privateKeyToAccount(FAUCET_KEY)
    const transaction = { ...Transaction.deserialize(signed as never), feeToken: PATH_USD, feePayer: sponsor }
    return chain.send(
      await sponsor.signTransaction(transaction as never, { serializer: Transaction.serialize as never }),
    )
  }

  /** Gives a function that replaces every block from now on with a longer run of empty ones. */
  async function forkPoint() {
    await client.mine({ blocks: 1, interval: 0 })
    const id = await client.snapshot()
    return async () => {
      const height = await client.getBlockNumber()
      await client.revert({ id })
      await client.mine({ blocks: Number(height - (await client.getBlockNumber())) + 2, interval: 0 })
    }
  }

  const counted = async (books = db) =>
    (await books.counter.aggregate({ where: { name: `day/${agent.id}/test` }, _sum: { micros: true } }))._sum.micros ??
    0n
  const transfers = () =>
    db.transfer.findMany({ where: { organizationId }, orderBy: [{ blockNumber: 'asc' }, { logIndex: 'asc' }] })
  const fees = () =>
    db.payment.findMany({ where: { organizationId, feeOfId: { not: null } } }).then((found) => found.map(spelledOut))
  const reconcile = async () => {
    const month = monthOf(await chainTime())
    return inSnapshot(services, organizationId, (snapshot) => reconcileWallets(snapshot, organizationId, month, 'test'))
  }

  /** What counts as spend is what left the wallet and what is reserved, and the statement explains its balance. */
  async function expectBooksToMatchChain({ reserved = 0n, deposited = 0n } = {}) {
    const balance = await chain.balanceOf(walletAddress)
    expect(await counted()).toBe(2n * FUNDS + deposited - balance + reserved)
    expect((await verifyBooks(services)).flatMap(({ discrepancies }) => discrepancies)).toEqual([])
    // An idle indexer stores a balance only at a new block, and only once the last has grown old.
    await client.mine({ blocks: 1, interval: 0 })
    await db.wallet.updateMany({ where: { organizationId }, data: { balanceAt: null } })
    await catchUp()
    expect(await reconcile()).toMatchObject([{ status: 'reconciled', closing: { usd: formatUsd(balance) } }])
  }

  return {
    ...{ chain, server, services, db, agent, skip, catchUp, allow, send, forkPoint },
    ...{ payment, counted, transfers, fees, reconcile, expectBooksToMatchChain },
  }
}
