import { type Address, type Network, NETWORKS } from '@/chains/networks'
import { readRpcUrls } from '@/chains/schemas'
import type { Identity } from '@/client/agent-api'
import type { Environment } from '@/core/environment'
import { messageOf } from '@/core/errors'
import { SECOND_MS } from '@/core/time'
import { describeBalance, describeUnread, readBalance } from './balance'
import { openWallet } from './settings'

export interface Finding {
  check: 'server' | 'key' | 'wallet' | 'network' | 'balance' | 'clock'
  saw: string
  /** Given when the check failed. */
  mend?: string
}

/** Well inside the shortest authorization, and inside what signing waits out. */
const MAX_CLOCK_DIFFERENCE_SECONDS = 10

export function checkWallet({ walletMode, walletAddress }: Identity, environment: Environment): Finding {
  const check = 'wallet'
  if (walletMode === 'cdp') return { check, saw: `Coinbase signs for ${walletAddress}. This machine needs no key.` }
  let address: Address
  try {
    address = openWallet(environment).address
  } catch (error) {
    return { check, saw: messageOf(error), mend: howToGetWallet(walletAddress) }
  }
  if (address.toLowerCase() === walletAddress?.toLowerCase()) return { check, saw: `${address} is the registered one.` }
  const saw = `This machine holds ${address}, but the agent has ${walletAddress ?? 'no wallet'} registered.`
  // The key that was found may be another agent's, and registering it would have the two share a wallet.
  const unlessTaken = `If ${address} was made for this agent and no other, register that one.`
  return { check, saw, mend: `${howToGetWallet(walletAddress)} ${unlessTaken}` }
}

function howToGetWallet(registered: string | null): string {
  const create = `"wallet create --separate", and have an admin register its address on the agent's page of the dashboard.`
  if (!registered) return `Run ${create}`
  return `Set BUDGETBRAKE_WALLET_ADDRESS to ${registered}, or point BUDGETBRAKE_WALLET_FILE at its key. Without that key, run ${create}`
}

/** Whether each of the agent's networks can be read, and what its registered wallet holds there. */
export async function checkNetworks(
  { networks, walletAddress }: Identity,
  environment: Environment,
): Promise<Finding[]> {
  if (networks.length === 0) {
    return [{ check: 'network', saw: 'The policy allows none.', mend: "Allow one in the agent's policy." }]
  }
  if (!walletAddress) return []
  const rpcUrls = readRpcUrls(environment)
  const checks = networks.map((id) => checkNetwork(NETWORKS[id], rpcUrls[id], walletAddress as Address))
  return (await Promise.all(checks)).flat()
}

async function checkNetwork(network: Network, rpcUrls: string[], owner: Address): Promise<Finding[]> {
  const holdings = await readBalance(network, rpcUrls, owner)
  if (!holdings) {
    const mend = `Set ${NETWORKS[network.id].rpc.setting} to an RPC URL of ${network.name}. Only reading the balance needs it.`
    return [{ check: 'network', saw: describeUnread(network), mend }]
  }
  const mend = holdings.some(({ micros }) => micros > 0n) ? undefined : howToFund(network, owner)
  return [
    { check: 'network', saw: `${network.name} is allowed, and answers.` },
    { check: 'balance', saw: `The registered wallet on ${describeBalance(network, holdings)}`, mend },
  ]
}

function howToFund({ protocol, name, money, tokens }: Network, owner: Address): string {
  const send = `Send ${tokens.map(({ symbol }) => symbol).join(' or ')} to ${owner} on ${name}.`
  if (protocol === 'mpp') return `${send} Fees are paid in the same token.`
  return `${send} It needs no ETH.${money === 'test' ? ' https://faucet.circle.com gives test USDC.' : ''}`
}

export function checkClock(serverTime: Date): Finding {
  const leadSeconds = Math.round((Date.now() - serverTime.getTime()) / SECOND_MS)
  if (Math.abs(leadSeconds) <= MAX_CLOCK_DIFFERENCE_SECONDS)
    return { check: 'clock', saw: "It agrees with the server's." }
  return {
    check: 'clock',
    saw: `This machine is ${Math.abs(leadSeconds)} s ${leadSeconds > 0 ? 'ahead of' : 'behind'} the server.`,
    mend: "Turn on automatic time (NTP) here and on the server's database. Signing is refused when they differ by much.",
  }
}
