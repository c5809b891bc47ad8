import { encodeFunctionData, type Hex } from 'viem'
import { privateKeyToAccount } from 'viem/accounts'
import { expect, onTestFinished } from 'vitest'
import { formatUsd } from '@/core/money'
import { monthOf } from '@/core/month'
import { reconcileWallets } from '@/features/statements/wallets/reconcile-wallets'
import { inSnapshot } from '@/ledger/snapshot'
import { verifyBooks } from '@/ledger/verify'
import { startChain } from '@/sandbox/chain'
import { NETWORK, USDC } from '@/sandbox/chain-client'
import { spelledOut } from '@/testing/books'
import { challenge, offer } from '@/testing/challenges'
import { addAgent, type AgentOptions, startTestServer, type TestAgent } from '@/testing/factories'
import { runIndexer } from '../follower'

export const CENT = 10_000n
export const FUNDS = 100_000_000n

const DOMAIN = { name: 'USDC', version: '2', chainId: NETWORK.chainId, verifyingContract: USDC.address }
const fields = (list: string) =>
  list.split(', ').map((field) => ({ type: field.split(' ')[0]!, name: field.split(' ')[1]! }))
const TYPES = {
  TransferWithAuthorization: fields(
    'address from, address to, uint256 value, uint256 validAfter, uint256 validBefore, bytes32 nonce',
  ),
  CancelAuthorization: fields('address authorizer, bytes32 nonce'),
}

/** A chain, a ledger and the means to pay by hand. Everything stops when the test ends. */
export async function startWorld({ confirmationSeconds = 0 } = {}) {
  const [chain, server] = await Promise.all([
    startChain(),
    startTestServer({
      BUDGETBRAKE_CONFIRMATION_SECONDS: String(confirmationSeconds),
      BUDGETBRAKE_IDLE_POLL_SECONDS: '0',
    }),
  ])
  onTestFinished(async () => void (await Promise.all([chain.stop(), server.stop()])))
  const { services } = server
  const { db } = services
  const relayer = await chain.fundedAccount()

  async function addFundedAgent(options?: AgentOptions) {
    const agent = await addAgent(server, options)
    await chain.mint(agent.walletAddress, FUNDS)
    return agent
  }

  /** An indexer in this process. It gives the function that stops it. */
  function index(urls = [chain.rpcUrl], own = services) {
    const stopping = new AbortController()
    const settings = { ...own.settings, rpcUrls: { ...own.settings.rpcUrls, [NETWORK.id]: urls } }
    const running = runIndexer({ ...own, settings }, stopping.signal)
    const stop = () => (stopping.abort(), running)
    onTestFinished(stop)
    return stop
  }

  /** A payment of a cent. */
  async function allow(agent: TestAgent, maxTimeoutSeconds = 300) {
    const answer = await agent.authorize({ paymentRequired: challenge([offer({ maxTimeoutSeconds })]) })
    if (answer.decision !== 'allow') throw new Error(`Not allowed: ${answer.reasons}`)
    const { id, payTo, amountMicros, reference: nonce, validBefore } = await payment(answer)
    const terms = { to: payTo as Hex, value: amountMicros, validBefore: BigInt(validBefore.getTime() / 1000) }
    return { intentId: id, agent, terms: { ...terms, from: agent.walletAddress, validAfter: 0n, nonce: nonce as Hex } }
  }
  type Allowed = Awaited<ReturnType<typeof allow>>

  const payment = ({ intentId }: { intentId: string }) =>
    db.payment.findUniqueOrThrow({ where: { id: intentId } }).then(spelledOut)
  const send = async (data: Hex, to: Hex = USDC.address) =>
    chain.mined(await chain.client.sendTransaction({ account: relayer, to, data }))

  /** The call that spends a payment's nonce, on its own terms unless they are changed. */
  async function spending({ agent, terms }: Allowed, changes: Partial<Allowed['terms']> = {}, key = agent.walletKey) {
    const message = { ...terms, ...changes }
    const typed = { domain: DOMAIN, types: TYPES, primaryType: 'TransferWithAuthorization', message } as const
    const { from, to, value, validAfter, validBefore, nonce } = message
    const signature = await privateKeyToAccount(key).signTypedData(typed)
    const args = [from, to, value, validAfter, validBefore, nonce, signature] as const
    return encodeFunctionData({ abi: USDC.abi, functionName: 'transferWithAuthorization', args })
  }

  const spend = async (...what: Parameters<typeof spending>) => send(await spending(...what))

  async function cancel({ agent, terms: { from, nonce } }: Allowed) {
    const message = { authorizer: from, nonce }
    const typed = { domain: DOMAIN, types: TYPES, primaryType: 'CancelAuthorization', message } as const
    const signature = await privateKeyToAccount(agent.walletKey).signTypedData(typed)
    return send(
      encodeFunctionData({ abi: USDC.abi, functionName: 'cancelAuthorization', args: [from, nonce, signature] }),
    )
  }

  /** Moves the chain's clock alone. */
  async function skipSeconds(seconds: number) {
    await chain.client.increaseTime({ seconds })
    await chain.client.mine({ blocks: 1 })
  }

  /** Gives a function that replaces every block from now on with a longer run of empty ones. */
  async function forkPoint() {
    const id = await chain.client.snapshot()
    return async () => {
      const height = await chain.client.getBlockNumber()
      await chain.client.revert({ id })
      await chain.client.setCoinbase({ address: `0x${height.toString(16).padStart(40, 'c')}` })
      await chain.client.mine({ blocks: Number(height - (await chain.client.getBlockNumber())) + 2, interval: 0 })
    }
  }

  /** Waits until every wallet's cursor is past what has been mined so far. */
  async function caughtUp() {
    const { number } = await chain.client.getBlock()
    await expect
      .poll(async () => {
        // An idle indexer writes its cursors only when the balances grow old.
        await db.wallet.updateMany({ data: { balanceAt: null } })
        return db.wallet.count({ where: { OR: [{ cursorBlock: null }, { cursorBlock: { lte: number } }] } })
      })
      .toBe(0)
  }

  const statusOf = async (allowed: Allowed) => (await payment(allowed)).status
  const becomes = (allowed: Allowed, status: string) => expect.poll(() => statusOf(allowed)).toBe(status)
  const transfers = () => db.transfer.findMany({ orderBy: [{ blockNumber: 'asc' }, { organizationId: 'asc' }] })
  const audited = (type: string) => db.auditEvent.findMany({ where: { type }, orderBy: { sequence: 'asc' } })
  const problem = async () => (await db.chainStatus.findUnique({ where: { network: NETWORK.id } }))?.problem

  async function counted(agent: TestAgent) {
    const where = { name: `day/${agent.id}/test` }
    return (await db.counter.aggregate({ where, _sum: { micros: true } }))._sum.micros ?? 0n
  }

  /** What counts as the agent's spend is what has left its wallet on the chain, and the books agree with themselves. */
  async function expectBooksToMatchChain(agent: TestAgent, funds = FUNDS) {
    const left = funds - (await chain.balanceOf(agent.walletAddress))
    await expect.poll(() => counted(agent)).toBe(left)
    expect((await verifyBooks(services)).flatMap(({ discrepancies }) => discrepancies)).toEqual([])
  }

  /** The running month's statement explains the balance that the wallet has on the chain. */
  async function expectToReconcile({ organizationId, walletAddress }: TestAgent) {
    const closing = { usd: formatUsd(await chain.balanceOf(walletAddress)) }
    const reconcile = async () => {
      const month = monthOf(new Date(Number((await chain.client.getBlock()).timestamp) * 1000))
      return inSnapshot(services, organizationId, (db) => reconcileWallets(db, organizationId, month, 'test'))
    }
    await expect.poll(reconcile).toMatchObject([{ status: 'reconciled', closing }])
  }

  return {
    ...{ chain, server, services, db, addFundedAgent, index, allow, payment, send, spending, spend, cancel },
    ...{ skipSeconds, forkPoint, caughtUp, statusOf, becomes, transfers, audited, problem, counted },
    expectBooksToMatchChain,
    expectToReconcile,
  }
}

export type World = Awaited<ReturnType<typeof startWorld>>
