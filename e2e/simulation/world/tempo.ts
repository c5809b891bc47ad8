import { setTimeout as sleep } from 'node:timers/promises'
import PQueue from 'p-queue'
import { type Address, encodeAbiParameters, type Hex, keccak256, maxUint256, toHex } from 'viem'
import { startTempoChain } from '@/sandbox/tempo/chain'
import type { TempoChainClient } from '@/sandbox/tempo/chain-client'
import { fundOnTempo } from '@/sandbox/tempo/market'
import type { Time } from './time'

const BALANCES_SLOT = 9n
const RECEIPT_TRIES = 40

/** The receipt goes to the seller as the node gave it, so it is read without viem's formatting. */
type RawReceiptRequest = { Method: 'eth_getTransactionReceipt'; Parameters: [Hex]; ReturnType: unknown }

export interface Tempo {
  rpcUrl: string
  /** The chain as a seller uses it. */
  forSeller: TempoChainClient
  fund(wallets: Address[]): Promise<void>
  transfer(key: Hex, to: Address, micros: bigint, token: Address): Promise<Hex>
  /** Broadcasts a payment while its recipient can take no more of the token. Says whether it was mined. */
  revert(signed: Hex, token: Address, recipient: Address): Promise<boolean>
  /** Mines up to the run's time. */
  catchUp(blocks?: number): Promise<void>
  stop(): Promise<void>
}

/** The local Tempo chain. Blocks come only with transactions and as time is moved, and are final, as Tempo's are. */
export async function openTempo(time: Time): Promise<Tempo> {
  const chain = await startTempoChain({ beginsAt: new Date(time.nowMs - 120_000) })
  const { client, rpcUrl } = chain
  await client.setIntervalMining({ interval: 0 })
  await client.setAutomine(true)
  const turns = new PQueue({ concurrency: 1 })
  let minedAt = 0

  async function mineAt(ms: number, blocks = 1): Promise<void> {
    minedAt = Math.floor(ms / 1000)
    await client.setNextBlockTimestamp({ timestamp: BigInt(minedAt) })
    await client.mine({ blocks, interval: 0 })
  }

  /** A transaction's expiry is measured from the latest block. */
  async function keepUp(): Promise<void> {
    if (time.nowMs >= (minedAt + 1) * 1000) await mineAt(time.nowMs)
  }

  /** anvil keeps a transaction that it will never mine, and its sender waiting. A node refuses it. */
  async function broadcast(signed: Hex): Promise<unknown> {
    await keepUp()
    const hash = await client.sendRawTransaction({ serializedTransaction: signed })
    for (let tries = 0; tries < RECEIPT_TRIES; tries++) {
      const receipt = await client.request<RawReceiptRequest>({ method: 'eth_getTransactionReceipt', params: [hash] })
      if (receipt) return receipt
      await sleep(10)
    }
    await client.dropTransaction({ hash })
    throw new Error(`The chain refused ${hash}.`)
  }

  async function revert(signed: Hex, address: Address, recipient: Address): Promise<boolean> {
    const index = keccak256(encodeAbiParameters([{ type: 'address' }, { type: 'uint256' }], [recipient, BALANCES_SLOT]))
    const balance = await chain.balanceOf(recipient, address)
    await client.setStorageAt({ address, index, value: toHex(maxUint256) })
    const isMined = await broadcast(signed).then(Boolean, () => false)
    await client.setStorageAt({ address, index, value: toHex(balance, { size: 32 }) })
    return isMined
  }

  // Run these one at a time, so that no seller simulates against the balance that makes another payment revert.
  const request = (call: { method: string; params: [Hex] }): Promise<unknown> =>
    turns.add(() =>
      call.method === 'eth_sendRawTransactionSync'
        ? broadcast(call.params[0])
        : keepUp().then(() => client.request(call as never)),
    )

  return {
    rpcUrl,
    forSeller: { ...chain, client: { ...client, request } as typeof client },
    async fund(wallets) {
      await fundOnTempo(chain, wallets)
      await mineAt(time.nowMs - 60_000)
    },
    transfer: (...what) => turns.add(async () => (await chain.transfer(...what)).hash),
    revert: (...what) => turns.add(() => revert(...what)),
    catchUp: (blocks) => turns.add(() => mineAt(time.nowMs, blocks)),
    async stop() {
      await turns.onIdle()
      await chain.stop()
    },
  }
}
