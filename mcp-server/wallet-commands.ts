import { createClient, erc20Abi, http } from 'viem'
import { getChainId, readContract } from 'viem/actions'
import { createWalletFile } from '@/client/wallet'
import { type Environment, readEnvironment, readRpcUrls } from '@/core/environment'
import { fault } from '@/core/errors'
import { formatUsd } from '@/core/money'
import { type Address, BASE, BASE_SEPOLIA, type Network, NETWORKS } from '@/core/networks'
import { openWallet, walletSettingsSchema } from './settings'

const RPC_SETTINGS = { [BASE]: 'BUDGETBRAKE_RPC_BASE', [BASE_SEPOLIA]: 'BUDGETBRAKE_RPC_BASE_SEPOLIA' }

export function createWallet(environment: Environment): void {
  const { BUDGETBRAKE_WALLET_KEY: key, BUDGETBRAKE_WALLET_FILE: file } = readEnvironment(
    walletSettingsSchema,
    environment,
  )
  // Otherwise someone would fund the new address while the agent signs with another.
  if (key) throw fault('conflict', 'wallet_exists', 'BUDGETBRAKE_WALLET_KEY is set, so a key file would not be used.')
  console.log(createWalletFile(file).address)
  console.error(`The key is in ${file}. Back it up: it is the only copy.`)
  console.error("Register this address on the agent's page of the dashboard, then send it USDC.")
}

export function showAddress(environment: Environment): void {
  console.log(openWallet(environment).address)
}

export async function showBalance(environment: Environment): Promise<void> {
  const { address } = openWallet(environment)
  const rpcUrls = readRpcUrls(environment)
  const all = Object.values(NETWORKS)
  const configured = all.filter(({ id }) => environment[RPC_SETTINGS[id]]?.trim())
  const unread: string[] = []
  for (const network of configured.length > 0 ? configured : all) {
    const micros = await readBalance(network, rpcUrls[network.id], address)
    if (micros === undefined) unread.push(`No URL of ${RPC_SETTINGS[network.id]} answered as ${network.name}.`)
    else console.log(`${network.name}: ${formatUsd(micros)} USDC${network.money === 'test' ? ' (test money)' : ''}`)
  }
  if (unread.length > 0) throw fault('unavailable', 'rpc_unavailable', unread.join(' '))
}

async function readBalance({ chainId, usdc }: Network, rpcUrls: string[], owner: Address): Promise<bigint | undefined> {
  for (const url of rpcUrls) {
    const rpc = createClient({ transport: http(url, { retryCount: 0 }), ccipRead: false })
    try {
      if ((await getChainId(rpc)) !== chainId) continue
      return await readContract(rpc, { address: usdc.address, abi: erc20Abi, functionName: 'balanceOf', args: [owner] })
    } catch {
      // The next URL may answer. The error is not shown, since it quotes the URL and with it the provider's key.
    }
  }
  return undefined
}
