import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { generatePrivateKey, type LocalAccount, privateKeyToAccount } from 'viem/accounts'
import type { Hex } from '@/chains/networks'
import { messageOf } from '@/core/errors'
import { type Failure, failure } from './failure'

/** Any viem account that signs locally is one. Only MPP needs `signTransaction`, and only a sign-in `signMessage`. */
export type Wallet = Pick<LocalAccount, 'address' | 'signTypedData'> &
  Partial<Pick<LocalAccount, 'signTransaction' | 'signMessage'>>

export function cannotSignTempo(cause?: unknown): Failure {
  const why = cause === undefined ? '' : ` (${messageOf(cause).split('\n')[0]})`
  const need = "a local viem account whose signTransaction takes a serializer, as privateKeyToAccount's does"
  return failure('wallet_unavailable', `This account cannot sign a Tempo transaction${why}. MPP needs ${need}.`)
}

export function checkIsRegistered(wallet: Wallet, registered: string): void {
  if (registered.toLowerCase() === wallet.address.toLowerCase()) return
  const message = `The agent's registered wallet is ${registered}, but this client holds ${wallet.address}.`
  throw failure('wallet_mismatch', message)
}

/** Reads a key as people paste it: with or without `0x`, quotes or space. No message repeats any of it. */
export function walletFromKey(pasted: string, source: string): Wallet {
  const digits = /^["']?(?:0x)?([0-9a-f]{64})["']?$/i.exec(pasted.trim())?.[1]
  try {
    return privateKeyToAccount(`0x${digits?.toLowerCase() ?? ''}`)
  } catch {
    const problem = /^0x[0-9a-f]{40}$/i.test(pasted.trim()) ? 'holds an address, not' : 'does not hold'
    throw failure('wallet_unavailable', `${source} ${problem} a private key, which has 64 hexadecimal digits.`)
  }
}

export function walletFromFile(path: string): Wallet {
  let key: string
  try {
    key = readFileSync(path, 'utf8')
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    const advice =
      'Run budgetbrake-mcp.mjs with "wallet create --separate", or name a key that this machine has with BUDGETBRAKE_WALLET_ADDRESS, BUDGETBRAKE_WALLET_FILE or BUDGETBRAKE_WALLET_KEY.'
    const problem =
      code === 'ENOENT' ? `There is no wallet. ${advice}` : `The wallet's key file cannot be read (${code}).`
    throw failure('wallet_unavailable', problem)
  }
  return walletFromKey(key, "The wallet's key file")
}

/** Never overwrites: the old key may be all that stands for the money in its wallet. */
export function createWalletFile(path: string, key: Hex = generatePrivateKey()): Wallet {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    writeFileSync(path, `${key}\n`, { flag: 'wx', mode: 0o600, flush: true })
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException
    const problem =
      code === 'EEXIST' && syscall === 'open'
        ? 'it already exists, and is never overwritten. For another agent, run "wallet create --separate"'
        : messageOf(error)
    throw failure('wallet_unavailable', `Cannot create ${path}: ${problem}.`)
  }
  return privateKeyToAccount(key)
}
