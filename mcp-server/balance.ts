import { createClient, erc20Abi, http } from 'viem'
import { getChainId, readContract } from 'viem/actions'
import { type Address, type Network, NETWORKS } from '@/chains/networks'
import { formatUsd } from '@/core/money'

export interface Holding {
  symbol: string
  micros: bigint
}

export function describeBalance({ name, money }: Network, holdings: Holding[]): string {
  const amounts = holdings.map(({ symbol, micros }) => `${formatUsd(micros)} ${symbol}`)
  return `${name}: ${amounts.join(', ')}${money === 'test' ? ' (test money)' : ''}`
}

export function describeUnread({ id, name }: Network): string {
  return `No URL of ${NETWORKS[id].rpc.setting} answered as ${name}.`
}

export async function readBalance(
  { chainId, tokens }: Network,
  rpcUrls: string[],
  owner: Address,
): Promise<Holding[] | undefined> {
  for (const url of rpcUrls) {
    const rpc = createClient({ transport: http(url, { retryCount: 0 }), ccipRead: false })
    try {
      if ((await getChainId(rpc)) !== chainId) continue
      const call = { abi: erc20Abi, functionName: 'balanceOf', args: [owner] } as const
      return await Promise.all(
        tokens.map(async ({ symbol, address }) => ({ symbol, micros: await readContract(rpc, { address, ...call }) })),
      )
    } catch {
      // The next URL may answer. The error is not shown, since it quotes the URL and with it the provider's key.
    }
  }
  return undefined
}
