import { HTTPFacilitatorClient, type FacilitatorClient } from '@x402/core/server'
import PQueue from 'p-queue'
import { type Address, type Hex, numberToHex } from 'viem'
import { startChain } from '@/sandbox/chain'
import { USDC } from '@/sandbox/chain-client'
import { startFacilitator } from '@/sandbox/facilitator'
import type { Scene } from './scene'
import type { Time } from './time'

export const CONFIRMATION_SECONDS = 10
const FUNDS = 1_000_000_000n

export interface Chain {
  rpcUrl: string
  facilitator: FacilitatorClient
  fund(wallets: Address[]): Promise<void>
  transfer(key: Hex, to: Address, micros: bigint): Promise<Hex>
  /** Mines up to the run's time, and keeps that point for a reorg to go back to. */
  catchUp(blocks?: number): Promise<void>
  /** Replaces the blocks of the running round, and of so many before it. */
  reorg(rounds: number): Promise<void>
  stop(): Promise<void>
}

interface Mark {
  snapshot: Hex
  atMs: number
  /** The settlements since this mark. */
  settlements: Parameters<FacilitatorClient['settle']>[]
}

/** The local chain and the official facilitator. Blocks come only with transactions and as time is moved. */
export async function openChain(scene: Scene, time: Time): Promise<Chain> {
  const chain = await startChain({ beginsAt: new Date(time.nowMs - 120_000) })
  const { client, rpcUrl } = chain
  await client.setIntervalMining({ interval: 0 })
  await client.setAutomine(true)
  const server = await startFacilitator(chain)
  const official = new HTTPFacilitatorClient({ url: server.url })
  // A reorg in the middle of a settlement would leave the facilitator waiting minutes for its receipt.
  const turns = new PQueue({ concurrency: 1 })
  const marks: Mark[] = []
  let forks = 0

  async function mineAt(ms: number, blocks: number): Promise<void> {
    await client.setNextBlockTimestamp({ timestamp: BigInt(Math.floor(ms / 1000)) })
    await client.mine({ blocks, interval: 0 })
  }

  async function mark(blocks = 1): Promise<void> {
    await mineAt(time.nowMs, blocks)
    marks.push({ snapshot: await client.snapshot(), atMs: time.nowMs, settlements: [] })
  }

  async function settle(...sale: Mark['settlements'][number]): ReturnType<FacilitatorClient['settle']> {
    const result = await official.settle(...sale)
    if (result.success) marks.at(-1)!.settlements.push(sale)
    return result
  }

  async function reorg(rounds: number): Promise<void> {
    const gone = marks.splice(-1 - rounds)
    const [{ snapshot, atMs }] = gone as [Mark]
    const height = await client.getBlockNumber()
    await client.revert({ id: snapshot })
    await client.setCoinbase({ address: numberToHex(++forks, { size: 20 }) })
    const depth = Number(height - (await client.getBlockNumber()))
    await mark(depth + 1)
    if (depth === 0) return
    const sales = gone.flatMap(({ settlements }) => settlements)
    const isDeep = time.nowMs - atMs > CONFIRMATION_SECONDS * 1000
    scene.journal.fault(`chain: reorg ${isDeep ? 'past' : 'within'} the confirmation depth`, `${depth} blocks`)
    for (const sale of sales) {
      const isBack = scene.random('reorgs').chance(50) && (await settle(...sale)).success
      scene.journal.fault(`chain: settlement ${isBack ? 'moved to another block' : 'undone'}`, sale[0].resource?.url)
    }
  }

  return {
    rpcUrl,
    facilitator: {
      getSupported: () => official.getSupported(),
      verify: (...sale) => official.verify(...sale),
      settle: (...sale) => turns.add(() => settle(...sale)),
    },
    async fund(wallets) {
      const [account] = (await client.getAddresses()) as [Address]
      for (const wallet of wallets)
        await chain.mined(await client.writeContract({ ...USDC, account, functionName: 'mint', args: [wallet, FUNDS] }))
      await mineAt(time.nowMs - 60_000, 1)
    },
    transfer: (...what) => turns.add(() => chain.transfer(...what)),
    catchUp: (blocks) => turns.add(() => mark(blocks)),
    reorg: (rounds) => turns.add(() => reorg(rounds)),
    async stop() {
      await turns.onIdle()
      await Promise.all([server.stop(), chain.stop()])
    },
  }
}
