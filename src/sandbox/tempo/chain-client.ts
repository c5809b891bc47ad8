import { randomBytes } from 'node:crypto'
import {
  type Chain,
  type Client,
  createTestClient,
  custom,
  type CustomTransport,
  type EIP1193RequestFn,
  encodeFunctionData,
  erc20Abi,
  http,
  type PublicActions,
  publicActions,
  type TestActions,
  type TestRpcSchema,
  toHex,
} from 'viem'
import { privateKeyToAccount } from 'viem/accounts'
import { Transaction } from 'viem/tempo'
import { tempoModerato } from 'viem/tempo/chains'
import { type Address, type Hex, NETWORKS, TEMPO_MODERATO } from '@/chains/networks'

export const TEMPO_NETWORK = NETWORKS[TEMPO_MODERATO]
export const [OUSD, PATH_USD] = TEMPO_NETWORK.tokens.map(({ address }) => address) as [Address, Address]
/** Tempo's price of gas, in units of 10^-18 USD. */
export const BASE_FEE = 20_000_000_000n
/** anvil's first account, whose key is public. It starts with more of each token than can be spent. */
export const FAUCET_KEY = '0xac0974bec39a17e36ba4a6b4d238ff944bacb478cbed5efcae784d7bf4f2ff80'

const BASE_GAS = 1_500_000n
const GAS_PER_CALL = 400_000n

export type TempoClient = Client<
  CustomTransport,
  Chain,
  undefined,
  TestRpcSchema<'anvil'>,
  TestActions & PublicActions<CustomTransport, Chain, undefined>
>

interface Call {
  to: Address
  data: Hex
}

export interface TempoReceipt {
  hash: Hex
  reverted: boolean
  /** What its fee payer was charged. */
  feeMicros: bigint
}

export interface TempoChainClient {
  rpcUrl: string
  /** viem's public and anvil actions. */
  client: TempoClient
  /** Of one token, or else the sum over the pinned ones. */
  balanceOf: (address: Address, token?: Address) => Promise<bigint>
  /** A transfer from the faucet, in pathUSD by default. */
  fund: (to: Address, micros: bigint, token?: Address) => Promise<TempoReceipt>
  /** A plain transfer, which goes round any policy. The sender pays its fee in the same token. */
  transfer: (fromKey: Hex, to: Address, micros: bigint, token?: Address) => Promise<TempoReceipt>
  /** Any calls, as one transaction. It fails if that reverts. */
  call: (fromKey: Hex, calls: Call[], feeToken: Address) => Promise<TempoReceipt>
  /** Broadcasts a signed transaction, and waits until it is in a block. */
  send: (signed: Hex) => Promise<TempoReceipt>
}

export function transferCall(token: Address, to: Address, micros: bigint): Call {
  return { to: token, data: encodeFunctionData({ abi: erc20Abi, functionName: 'transfer', args: [to, micros] }) }
}

/** Where anvil differs from a Tempo node. */
function anvilTransport(rpcUrl: string): CustomTransport {
  const { request } = http(rpcUrl, { timeout: 30_000, retryCount: 0 })({})
  const adapt = async ({ method, params }: { method: string; params?: unknown[] }): Promise<unknown> => {
    if (!method.startsWith('eth_sendRawTransaction')) return request({ method, params })
    // Its base fee falls with every block.
    await request({ method: 'anvil_setNextBlockBaseFeePerGas', params: [toHex(BASE_FEE)] })
    // It refuses the timeout that follows the transaction.
    return request({ method, params: params?.slice(0, 1) })
  }
  return custom({ request: adapt as EIP1193RequestFn }, { retryCount: 0 })
}

/** Works on a sandbox's Tempo chain from any process. */
export function connectTempoChain(rpcUrl: string): TempoChainClient {
  // viem's own carries a public RPC URL.
  const chain = { ...tempoModerato, rpcUrls: { default: { http: [rpcUrl] } } } as Chain
  const transport = anvilTransport(rpcUrl)
  const client: TempoClient = createTestClient({
    mode: 'anvil',
    chain,
    transport,
    pollingInterval: 50,
    cacheTime: 0,
  }).extend(publicActions)

  async function balanceOf(address: Address, token?: Address): Promise<bigint> {
    if (!token) return (await balanceOf(address, OUSD)) + (await balanceOf(address, PATH_USD))
    return client.readContract({ address: token, abi: erc20Abi, functionName: 'balanceOf', args: [address] })
  }

  async function send(signed: Hex): Promise<TempoReceipt> {
    const hash = await client.sendRawTransaction({ serializedTransaction: signed })
    const receipt = await client.waitForTransactionReceipt({ hash, checkReplacement: false, timeout: 30_000 })
    const feeMicros = (receipt.gasUsed * receipt.effectiveGasPrice + 10n ** 12n - 1n) / 10n ** 12n
    return { hash, reverted: receipt.status !== 'success', feeMicros }
  }

  async function call(fromKey: Hex, calls: Call[], feeToken: Address): Promise<TempoReceipt> {
    const transaction = {
      type: 'tempo',
      chainId: TEMPO_NETWORK.chainId,
      calls,
      feeToken,
      gas: BASE_GAS + GAS_PER_CALL * BigInt(calls.length),
      maxFeePerGas: BASE_FEE,
      maxPriorityFeePerGas: 0n,
      // A sequence of its own, so that transfers at the same time cannot collide on a nonce.
      nonceKey: BigInt(toHex(randomBytes(16))),
      nonce: 0,
    } as const
    const signed = await privateKeyToAccount(fromKey).signTransaction(transaction as never, {
      serializer: Transaction.serialize as never,
    })
    const receipt = await send(signed)
    if (receipt.reverted) throw new Error(`Transaction ${receipt.hash} reverted.`)
    return receipt
  }

  const transfer: TempoChainClient['transfer'] = (fromKey, to, micros, token = PATH_USD) =>
    call(fromKey, [transferCall(token, to, micros)], token)

  return { rpcUrl, client, balanceOf, send, call, transfer, fund: (...what) => transfer(FAUCET_KEY, ...what) }
}
