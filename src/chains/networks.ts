import type { MoneyKind } from '@/core/money'

export type Hex = `0x${string}`
export type Address = Hex

export const BASE = 'eip155:8453'
export const BASE_SEPOLIA = 'eip155:84532'
export const TEMPO = 'eip155:4217'
export const TEMPO_MODERATO = 'eip155:42431'

/** A dollar stablecoin with 6 decimals. */
export interface Token {
  symbol: string
  /** In lower case. */
  address: Address
}

interface Chain {
  id: string
  name: string
  chainId: number
  money: MoneyKind
  /** The only tokens that are paid in and watched. */
  tokens: Token[]
  explorerUrl: string
  /** The setting that lists its RPC URLs, and the public one that is used by default. */
  rpc: { setting: `BUDGETBRAKE_RPC_${string}`; publicUrl: string }
}

interface X402Chain extends Chain {
  protocol: 'x402'
  /** What version 1 of x402 calls the network. */
  v1Name: string
  /** USDC's address and its pinned EIP-712 domain. */
  usdc: { address: Address; name: string; version: string }
}

interface TempoChain extends Chain {
  protocol: 'mpp'
}

function withUsdc(address: Address, name: string): Pick<X402Chain, 'protocol' | 'usdc' | 'tokens'> {
  const tokens = [{ symbol: 'USDC', address: address.toLowerCase() as Address }]
  return { protocol: 'x402', usdc: { address, name, version: '2' }, tokens }
}

const OUSD: Token = { symbol: 'OUSD', address: '0x20c0000000000000000000006a37da5c996874be' }
const USDC_E: Token = { symbol: 'USDC.e', address: '0x20c000000000000000000000b9537d11c60e8b50' }
const PATH_USD: Token = { symbol: 'pathUSD', address: '0x20c0000000000000000000000000000000000000' }

/** Every network and token. Ids, schemas, settings and forms are all made from this table. */
const TABLE = [
  {
    id: BASE,
    name: 'Base',
    v1Name: 'base',
    chainId: 8453,
    money: 'real',
    ...withUsdc('0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913', 'USD Coin'),
    explorerUrl: 'https://basescan.org',
    rpc: { setting: 'BUDGETBRAKE_RPC_BASE', publicUrl: 'https://mainnet.base.org' },
  },
  {
    id: BASE_SEPOLIA,
    name: 'Base Sepolia',
    v1Name: 'base-sepolia',
    chainId: 84532,
    money: 'test',
    ...withUsdc('0x036CbD53842c5426634e7929541eC2318f3dCF7e', 'USDC'),
    explorerUrl: 'https://sepolia.basescan.org',
    rpc: { setting: 'BUDGETBRAKE_RPC_BASE_SEPOLIA', publicUrl: 'https://sepolia.base.org' },
  },
  {
    id: TEMPO,
    protocol: 'mpp',
    name: 'Tempo',
    chainId: 4217,
    money: 'real',
    tokens: [OUSD, USDC_E, PATH_USD],
    explorerUrl: 'https://explore.tempo.xyz',
    rpc: { setting: 'BUDGETBRAKE_RPC_TEMPO', publicUrl: 'https://rpc.tempo.xyz' },
  },
  {
    id: TEMPO_MODERATO,
    protocol: 'mpp',
    name: 'Tempo Moderato',
    chainId: 42431,
    money: 'test',
    tokens: [OUSD, PATH_USD],
    explorerUrl: 'https://explore.testnet.tempo.xyz',
    rpc: { setting: 'BUDGETBRAKE_RPC_TEMPO_MODERATO', publicUrl: 'https://rpc.moderato.tempo.xyz' },
  },
] as const satisfies (X402Chain | TempoChain)[]

export type X402NetworkId = Extract<(typeof TABLE)[number], { protocol: 'x402' }>['id']
export type TempoNetworkId = Extract<(typeof TABLE)[number], { protocol: 'mpp' }>['id']
export type NetworkId = X402NetworkId | TempoNetworkId
export type X402Network = X402Chain & { id: X402NetworkId }
export type TempoNetwork = TempoChain & { id: TempoNetworkId }
export type Network = X402Network | TempoNetwork

type ById = Record<X402NetworkId, X402Network> & Record<TempoNetworkId, TempoNetwork>

export const NETWORKS = Object.fromEntries<Network>(TABLE.map((network) => [network.id, network])) as ById
export const NETWORK_IDS: NetworkId[] = TABLE.map(({ id }) => id)
export const X402_NETWORK_IDS = TABLE.flatMap((network) => (network.protocol === 'x402' ? network.id : []))
export const TEMPO_NETWORK_IDS = TABLE.flatMap((network) => (network.protocol === 'mpp' ? network.id : []))
export const TOKENS: Token[] = TABLE.flatMap(({ tokens }) => tokens)

/** Finds a network by its id, or by its name in version 1 of x402. */
export function findNetwork(name: string): Network | undefined {
  return TABLE.find((network) => network.id === name || (network.protocol === 'x402' && network.v1Name === name))
}

export function findX402Network(name: string): X402Network | undefined {
  const network = findNetwork(name)
  return network?.protocol === 'x402' ? network : undefined
}

export function usdcOf(network: X402Network): string {
  return network.usdc.address.toLowerCase()
}
