import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { generatePrivateKey, privateKeyToAddress } from 'viem/accounts'
import { addressSchema } from '@/chains/addresses'
import { NETWORKS } from '@/chains/networks'
import { readRpcUrls } from '@/chains/schemas'
import { createWalletFile, walletFromFile } from '@/client/wallet'
import { type Environment, readEnvironment } from '@/core/environment'
import { fault } from '@/core/errors'
import { describeBalance, describeUnread, readBalance } from './balance'
import { openWallet, walletSettingsSchema } from './settings'

const choiceSchema = walletSettingsSchema.extend({ BUDGETBRAKE_WALLET_ADDRESS: addressSchema.optional() })

/** The key file of a wallet made by `wallet create --separate`, on a machine that already had one. */
function separateFileOf(address: string): string {
  return join(homedir(), '.config', 'budgetbrake', 'wallets', `${address.toLowerCase()}.key`)
}

/** Whether a key file holds a different wallet. An unreadable file does not, and reports its error when it is used. */
function holdsAnother(file: string, address: string): boolean {
  try {
    return walletFromFile(file).address.toLowerCase() !== address
  } catch {
    return false
  }
}

/** The settings with `BUDGETBRAKE_WALLET_FILE` set to the key file of `BUDGETBRAKE_WALLET_ADDRESS`, if that is given. */
export function chooseWallet(environment: Environment): Environment {
  const { BUDGETBRAKE_WALLET_ADDRESS: address, BUDGETBRAKE_WALLET_FILE: file } = readEnvironment(
    choiceSchema,
    environment,
  )
  if (!address) return environment
  const separateFile = separateFileOf(address)
  const isSeparate = existsSync(separateFile) || holdsAnother(file, address)
  return isSeparate ? { ...environment, BUDGETBRAKE_WALLET_FILE: separateFile } : environment
}

export function createWallet(environment: Environment, { separate }: { separate?: boolean }): void {
  const { BUDGETBRAKE_WALLET_KEY: setKey, BUDGETBRAKE_WALLET_FILE: usualFile } = readEnvironment(
    walletSettingsSchema,
    environment,
  )
  // With a key in the environment, someone would fund the new address while the agent signs with the old one.
  if (setKey)
    throw fault('conflict', 'wallet_exists', 'BUDGETBRAKE_WALLET_KEY is set, so a key file would not be used.')
  const key = generatePrivateKey()
  const file = separate && existsSync(usualFile) ? separateFileOf(privateKeyToAddress(key)) : usualFile
  const { address } = createWalletFile(file, key)
  console.log(address)
  console.error(`The key is in ${file}. Back it up: it is the only copy.`)
  if (file !== usualFile) console.error(`This agent's settings need BUDGETBRAKE_WALLET_ADDRESS=${address} to use it.`)
  console.error("Register this address on the agent's page of the dashboard, and fund it on the agent's network.")
  console.error('Then "doctor" checks both, and says what to send where.')
}

export function showAddress(environment: Environment): void {
  console.log(openWallet(environment).address)
}

export async function showBalance(environment: Environment): Promise<void> {
  const { address } = openWallet(environment)
  const rpcUrls = readRpcUrls(environment)
  const all = Object.values(NETWORKS)
  const configured = all.filter(({ id }) => environment[NETWORKS[id].rpc.setting]?.trim())
  const unread: string[] = []
  for (const network of configured.length > 0 ? configured : all) {
    const holdings = await readBalance(network, rpcUrls[network.id], address)
    if (!holdings) unread.push(describeUnread(network))
    else console.log(describeBalance(network, holdings))
  }
  if (unread.length > 0) throw fault('unavailable', 'rpc_unavailable', unread.join(' '))
}
