import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import { formatUsd, type MoneyKind } from '@/core/money'
import { addMonths, type Month, monthOf, spanOf } from '@/core/month'
import { DAY_MS, MINUTE_MS, toUnixSeconds } from '@/core/time'
import { reconcileWallets } from '@/features/statements/wallets/reconcile-wallets'
import { findWalletsBehind } from '@/features/statements/wallets/watches'
import { inSnapshot } from '@/ledger/snapshot'
import { NETWORK, USDC } from '@/sandbox/chain-client'
import { addAgent } from '@/testing/factories'
import { Follower } from '../follower'
import { FUNDS, startWorld } from './world'

/** A world near the end of a month, with a wallet that was funded beforehand and an indexer that runs only when told. */
export async function startMonths() {
  const world = await startWorld()
  const { chain, server, services } = world
  const first = addMonths(monthOf(new Date()), 1)

  /** Moves both clocks, and gives the first block after the jump. */
  async function jumpTo(ms: number) {
    await chain.client.setNextBlockTimestamp({ timestamp: BigInt(toUnixSeconds(new Date(ms))) })
    await chain.client.mine({ blocks: 1, interval: 0 })
    await followChainClock()
    return chain.client.getBlockNumber()
  }
  const chainTime = async () => Number((await chain.client.getBlock()).timestamp) * 1000
  // A reorg can take the chain's time back, and the ledger's stays.
  const followChainClock = async () =>
    void (server.clock.at = new Date(Math.max(await chainTime(), server.clock.at?.getTime() ?? 0)))

  // Blocks come only with transactions, so that the test knows each month's last.
  await chain.client.setIntervalMining({ interval: 0 })
  await chain.client.setAutomine(true)
  const walletKey = generatePrivateKey()
  const lately = spanOf(first).until.getTime() - 30 * MINUTE_MS
  await jumpTo(lately - DAY_MS)
  await chain.mint(privateKeyToAddress(walletKey), FUNDS)
  await jumpTo(lately + 30_000)
  const agent = await addAgent(server, { walletKey, freezeOnOutOfPolicy: false })

  /** A new indexer, until it has nothing more to do. */
  async function catchUp(url = chain.rpcUrl) {
    await followChainClock()
    const settings = { ...services.settings, rpcUrls: { ...services.settings.rpcUrls, [NETWORK.id]: [url] } }
    const follower = new Follower({ ...services, settings }, NETWORK, new AbortController().signal)
    // One more round, for what the last pass has only noticed.
    for (let round = 0; round < 2; round++) while ((await follower.pass()) === 0);
  }

  /** Gives the last block of the month that it ends. */
  const endMonth = async () => (await jumpTo(spanOf(monthOf(new Date(await chainTime()))).until.getTime())) - 1n
  const skip = async (seconds: number) => jumpTo((await chainTime()) + seconds * 1000)
  const balanceAt = async (blockNumber: bigint) =>
    formatUsd(
      await chain.client.readContract({ ...USDC, functionName: 'balanceOf', args: [agent.walletAddress], blockNumber }),
    )
  const { organizationId } = agent
  const reconcile = (month: Month, money: MoneyKind = 'test') =>
    inSnapshot(services, organizationId, (snapshot) => reconcileWallets(snapshot, organizationId, month, money))
  const behind = (month: Month) => findWalletsBehind(services.db, organizationId, month)

  return { world, agent, first, second: addMonths(first, 1), catchUp, endMonth, skip, balanceAt, reconcile, behind }
}
