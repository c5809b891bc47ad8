export type Hex = `0x${string}`
export type Address = Hex

/** Real money and test money never share a counter, a payee or an approval. */
export type MoneyKind = 'real' | 'test'

export const BASE = 'eip155:8453'
export const BASE_SEPOLIA = 'eip155:84532'
export const NETWORK_IDS = [BASE, BASE_SEPOLIA] as const
export type NetworkId = (typeof NETWORK_IDS)[number]

export interface Network {
  id: NetworkId
  name: string
  /** What version 1 of x402 calls it. */
  v1Name: string
  chainId: number
  money: MoneyKind
  /** USDC's address and its pinned EIP-712 domain. */
  usdc: { address: Address; name: string; version: string }
  explorerUrl: string
}

export const NETWORKS: Record<NetworkId, Network> = {
  [BASE]: {
    id: BASE,
    name: 'Base',
    v1Name: 'base',
    chainId: 8453,
    money: 'real',
    usdc: { address: '0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913', name: 'USD Coin', version: '2' },
    explorerUrl: 'https://basescan.org',
  },
  [BASE_SEPOLIA]: {
    id: BASE_SEPOLIA,
    name: 'Base Sepolia',
    v1Name: 'base-sepolia',
    chainId: 84532,
    money: 'test',
    usdc: { address: '0x036CbD53842c5426634e7929541eC2318f3dCF7e', name: 'USDC', version: '2' },
    explorerUrl: 'https://sepolia.basescan.org',
  },
}

/** Finds a network by its name in either version of x402. */
export function findNetwork(name: string): Network | undefined {
  return Object.values(NETWORKS).find((network) => network.id === name || network.v1Name === name)
}

export function usdcOf(network: Network): string {
  return network.usdc.address.toLowerCase()
}

export function isUsdc(asset: string): boolean {
  return Object.values(NETWORKS).some((network) => usdcOf(network) === asset)
}

// Nobody holds the key to the lowest addresses (zero, precompiles, 0x…dead) or to the usual placeholders.
const UNOWNED_ADDRESS = /^0x(?:0{32}[0-9a-f]{8}|dead0{16}[0-9a-f]{20}|([0-9a-f])\1{39}(?<=[ef]))$/i

export function isPayableAddress(address: string): boolean {
  return /^0x[0-9a-f]{40}$/i.test(address) && !UNOWNED_ADDRESS.test(address)
}
