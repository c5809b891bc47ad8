import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts'
import type { Hex } from '@/chains/networks'
import { messageOf } from '@/core/errors'
import { failure } from './failure'
import type { Signer } from './signer'

/**
 * Makes a signer of a private key as people paste it: with or without `0x`, quotes or spaces. No error quotes the key.
 */
export function walletFromKey(pasted: string, source: string): Signer {
  const digits = /^["']?(?:0x)?([0-9a-f]{64})["']?$/i.exec(pasted.trim())?.[1]
  try {
    return privateKeyToAccount(`0x${digits?.toLowerCase() ?? ''}`)
  } catch {
    const cause = /^0x[0-9a-f]{40}$/i.test(pasted.trim()) ? 'holds an address, not' : 'does not hold'
    throw failure('wallet_unavailable', `${source} ${cause} a private key, which has 64 hexadecimal digits.`)
  }
}

export function walletFromFile(path: string): Signer {
  let key: string
  try {
    key = readFileSync(path, 'utf8')
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    const advice =
      'Run budgetbrake-mcp.mjs with "wallet create --separate", or name a key that this machine has with BUDGETBRAKE_WALLET_ADDRESS, BUDGETBRAKE_WALLET_FILE or BUDGETBRAKE_WALLET_KEY.'
    const cause =
      code === 'ENOENT' ? `There is no wallet. ${advice}` : `The wallet's key file cannot be read (${code}).`
    throw failure('wallet_unavailable', cause)
  }
  return walletFromKey(key, "The wallet's key file")
}

/** Never overwrites a file: the old key may be the only way to reach the money in its wallet. */
export function createWalletFile(path: string, key: Hex = generatePrivateKey()): Signer {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    writeFileSync(path, `${key}\n`, { flag: 'wx', mode: 0o600, flush: true })
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException
    const cause =
      code === 'EEXIST' && syscall === 'open'
        ? 'it already exists, and is never overwritten. For another agent, run "wallet create --separate"'
        : messageOf(error)
    throw failure('wallet_unavailable', `Cannot create ${path}: ${cause}.`)
  }
  return privateKeyToAccount(key)
}
