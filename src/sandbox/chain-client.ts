import {
  type Account,
  type Chain,
  type Client,
  createTestClient,
  http,
  type HttpTransport,
  parseEther,
  type PublicActions,
  publicActions,
  type TestActions,
  type TestRpcSchema,
  type WalletActions,
  walletActions,
} from 'viem'
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts'
import { type Address, BASE_SEPOLIA, type Hex, NETWORKS } from '@/chains/networks'
import { testUsdc } from '@/generated/contracts'

export const NETWORK = NETWORKS[BASE_SEPOLIA]
export const USDC = { address: NETWORK.usdc.address, abi: testUsdc.abi } as const

export type AnvilClient = Client<
  HttpTransport,
  Chain,
  undefined,
  TestRpcSchema<'anvil'>,
  TestActions & PublicActions<HttpTransport, Chain, undefined> & WalletActions<Chain, undefined>
>

export interface ChainClient {
  rpcUrl: string
  /** viem's public, wallet and anvil actions. */
  client: AnvilClient
  giveGas: (address: Address) => Promise<void>
  /** The key's account (a new one by default), given ether for gas. */
  fundedAccount: (key?: Hex) => Promise<Account>
  /** Waits until the transaction is in a block, and fails if it reverted. */
  mined: (transaction: Hex) => Promise<Hex>
  balanceOf: (address: Address) => Promise<bigint>
  mint: (to: Address, micros: bigint) => Promise<Hex>
  /** A plain transfer, which goes round any policy. */
  transfer: (fromKey: Hex, to: Address, micros: bigint) => Promise<Hex>
}

/** Works on a sandbox's chain from any process. */
export function connectChain(rpcUrl: string): ChainClient {
  // Not viem's own Base Sepolia, which carries a public RPC URL.
  const chain: Chain = {
    id: NETWORK.chainId,
    name: NETWORK.name,
    nativeCurrency: { name: 'Ether', symbol: 'ETH', decimals: 18 },
    rpcUrls: { default: { http: [rpcUrl] } },
  }
  const transport = http(rpcUrl, { timeout: 30_000 })
  const client: AnvilClient = createTestClient({ mode: 'anvil', chain, transport, pollingInterval: 50, cacheTime: 0 })
    .extend(publicActions)
    .extend(walletActions)

  const giveGas = (address: Address): Promise<void> => client.setBalance({ address, value: parseEther('1000') })

  async function fundedAccount(key = generatePrivateKey()): Promise<Account> {
    const account = privateKeyToAccount(key)
    await giveGas(account.address)
    return account
  }

  async function mined(transaction: Hex): Promise<Hex> {
    const receipt = await client.waitForTransactionReceipt({ hash: transaction, checkReplacement: false })
    if (receipt.status !== 'success') throw new Error(`Transaction ${transaction} reverted.`)
    return transaction
  }

  async function send(key: Hex, functionName: 'mint' | 'transfer', to: Address, micros: bigint): Promise<Hex> {
    const account = await fundedAccount(key)
    return mined(await client.writeContract({ ...USDC, account, functionName, args: [to, micros] }))
  }

  return {
    rpcUrl,
    client,
    giveGas,
    fundedAccount,
    mined,
    balanceOf: (address) => client.readContract({ ...USDC, functionName: 'balanceOf', args: [address] }),
    // From an account of its own, so that mints at the same time cannot collide on a nonce.
    mint: (to, micros) => send(generatePrivateKey(), 'mint', to, micros),
    transfer: (fromKey, to, micros) => send(fromKey, 'transfer', to, micros),
  }
}
