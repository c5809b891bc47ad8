import { keccak256, stringToBytes } from 'viem/utils'
import type { Hex } from '@/chains/networks'
import type { MppChallenge } from './offer'

type Bound = Pick<MppChallenge, 'id' | 'realm'>

function fingerprint(text: string, bytes: number): string {
  return keccak256(stringToBytes(text)).slice(2, 2 + 2 * bytes)
}

function withClient({ id, realm }: Bound, client: string): Hex {
  return `0x${fingerprint('mpp', 4)}01${fingerprint(realm, 10)}${client}${fingerprint(id, 7)}`
}

/** MPP's attribution memo, with the purchase's nonce as the client. mppx has it only in a module that takes seconds to load. */
export function memoFor(challenge: Bound, nonce: string): Hex {
  return withClient(challenge, fingerprint(nonce, 10))
}

export function isBoundTo(memo: string, challenge: Bound): boolean {
  return /^0x[0-9a-f]{64}$/.test(memo) && memo === withClient(challenge, memo.slice(32, 52))
}
