import { mnemonicToSeedSync } from '@scure/bip39'
import { LRUCache } from 'lru-cache'
import { toHex } from 'viem/utils'
import { HDKey, type PrivateKeyAccount, privateKeyToAccount } from 'viem/accounts'
import { withChecksum } from '@/chains/addresses'
import { GATEWAY_ACCOUNT_PATH, walletIndexOf } from '@/chains/gateway-wallet'
import { failure } from '@/client/failure'

/** The wallets of one recovery phrase: one for each organization. */
export class Wallets {
  readonly #account: HDKey
  readonly #derived = new LRUCache<string, PrivateKeyAccount>({ max: 1000 })

  constructor(phrase: string) {
    this.#account = HDKey.fromMasterSeed(mnemonicToSeedSync(phrase)).derive(GATEWAY_ACCOUNT_PATH)
  }

  /** The extended public key, from which the server derives every address and can sign for none. */
  get publicKey(): string {
    return this.#account.publicExtendedKey
  }

  of(organizationId: string): PrivateKeyAccount {
    const known = this.#derived.get(organizationId)
    if (known) return known
    const { privateKey } = this.#account.deriveChild(walletIndexOf(organizationId))
    const account = privateKeyToAccount(toHex(privateKey ?? ''))
    this.#derived.set(organizationId, account)
    return account
  }

  /** The organization's account, only if it is the one that the server has registered. */
  signerFor(organizationId: string, registered: string | null): PrivateKeyAccount {
    const account = this.of(organizationId)
    if (account.address.toLowerCase() === registered?.toLowerCase()) return account
    const wallet = `the organization's wallet${registered ? `, ${withChecksum(registered)}` : ''}`
    const message = `Nothing was signed: this gateway's recovery phrase does not give ${wallet}. Its operator must put the right phrase back.`
    throw failure('wallet_mismatch', message)
  }
}
