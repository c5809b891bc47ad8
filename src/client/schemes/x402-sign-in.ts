import { getAddress } from 'viem/utils'
import { isFault } from '@/core/errors'
import { hostOf } from '@/core/hosts'
import { SIGN_IN_HEADER } from '@/rails/x402/messages/challenge'
import { invalidChallenge } from '@/rails/x402/messages/read-challenge'
import {
  isBoundToOrigin,
  type MessageSigner,
  readSignIn,
  type SignInChallenge,
  writeSignIn,
} from '@/rails/x402/messages/sign-in'
import type { SignInAnswer } from '../agent-api'
import { denial, type Failure, failure } from '../failure'
import { checkIsRegistered, type Signer } from '../signer'
import type { Quote, SignIn } from './scheme'

type Allowed = Extract<SignInAnswer, { decision: 'allow' }>
type Denial = Extract<SignInAnswer, { decision: 'deny' }>['reason']

/** x402's `sign-in-with-x`: the wallet signs a message instead of a payment, and gets what it has already bought. */
export const signIn: SignIn = {
  isExpected(quote, payAgain) {
    const challenge = findSignIn(quote, payAgain)
    return Boolean(challenge && quote.request.maySignIn && isBoundToOrigin(challenge, quote.request.url))
  },
  async sign({ api, signer, quote, payAgain }, signal) {
    const challenge = findSignIn(quote, payAgain)
    if (!challenge) return undefined
    const { url } = quote.request
    const input = { url: url.href, challenge, walletAddress: signer?.address }
    const decided = await api((procedures, options) => procedures.signIn.mutate(input, options), { signal })
    if (decided.decision === 'deny') {
      if (quote.offers.length > 0) return undefined
      throw explain(decided.reason, hostOf(url))
    }
    if (!isBoundToOrigin(challenge, url))
      throw failure('signing_refused', 'The server allowed a sign-in for another origin.')

    const signing = writeSignIn(challenge, decided.chainId, signerFor(decided, signer), url)
    const { value, signature } = await signing.catch((error: unknown) => {
      throw isFault(error) ? error : invalidChallenge('asks for a sign-in that could not be signed')
    })
    return { headers: { [SIGN_IN_HEADER]: value }, secrets: { 'sign-in': value, signature: signature.slice(2) } }
  },
}

/** The sign-in to try before paying. If the policy does not list the host, it is tried only when there is no way to pay. */
function findSignIn({ x402, offers, request }: Quote, payAgain: boolean): SignInChallenge | undefined {
  const isWanted = offers.length === 0 || (request.maySignIn && !payAgain)
  return isWanted && !request.headers[SIGN_IN_HEADER] ? readSignIn(x402?.extensions) : undefined
}

function signerFor({ walletAddress, signature }: Allowed, signer: Signer | undefined): MessageSigner {
  const address = getAddress(walletAddress)
  if (signature) return { address, signMessage: () => Promise.resolve(signature) }
  if (!signer?.signMessage) throw failure('wallet_unavailable', 'To sign in, the account needs signMessage.')
  checkIsRegistered(signer, walletAddress)
  return { address, signMessage: signer.signMessage.bind(signer) }
}

function explain(reason: Denial, host: string): Failure {
  switch (reason) {
    case 'frozen':
      return denial('frozen', 'Payments and sign-ins are frozen for this agent.')
    case 'gateway_required':
      return denial('gateway_required', 'This agent may sign in at sellers only through the gateway.')
    case 'seller_suspended':
      return denial('seller_suspended', "The seller is suspended in the organization's catalog.")
    case 'wallet_mismatch':
      return failure('wallet_mismatch', 'The agent has no registered wallet, or another than this one.')
    case 'origin_mismatch':
      return denial('resource_host_mismatch', `${host} asks for a sign-in that names another site.`, { host })
    case 'host_not_listed':
      return denial(
        'no_payable_offer',
        `${host} takes no payment. It asks the wallet to sign in, and is not in the policy's signInHosts.`,
        { host, signInRequired: true },
      )
  }
}
