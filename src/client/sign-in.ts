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
import type { SignInAnswer } from './agent-api'
import type { Client } from './client'
import { denial, type Failure, failure } from './failure'
import type { Order } from './order'
import { drop, type FreeAnswer, probe, type Quote } from './probe'
import { checkIsRegistered, type Wallet } from './wallet'

type Allowed = Extract<SignInAnswer, { decision: 'allow' }>
type Denial = Extract<SignInAnswer, { decision: 'deny' }>['reason']

/** The sign-in to try before paying. At a host that is not listed it is asked for only if there is no way to pay. */
export function findSignIn({ payAgain }: Order, { x402, offers, request }: Quote): SignInChallenge | undefined {
  const isWanted = offers.length === 0 || (request.maySignIn && !payAgain)
  return isWanted && !request.headers[SIGN_IN_HEADER] ? readSignIn(x402?.extensions) : undefined
}

/** Signs in with the wallet, if the seller offers that and the server allows. It gives the answer, or the quote to pay. */
export async function signIn(
  client: Client,
  order: Order,
  quote: Quote,
  wallet: Wallet | undefined,
  signal: AbortSignal,
): Promise<FreeAnswer | Quote> {
  const challenge = findSignIn(order, quote)
  if (!challenge) return quote
  const { url } = quote.request
  const canPay = quote.offers.length > 0
  const input = { url: url.href, challenge, walletAddress: wallet?.address }
  const decided = await client.api((api, options) => api.signIn.mutate(input, options), { signal })
  if (decided.decision === 'deny') {
    if (canPay) return quote
    throw explain(decided.reason, hostOf(url))
  }
  if (!isBoundToOrigin(challenge, url))
    throw failure('signing_refused', 'The server allowed a sign-in for another origin.')

  const signed = await writeSignIn(challenge, decided.chainId, signerFor(decided, wallet), url).catch(
    (error: unknown) => {
      throw isFault(error) ? error : invalidChallenge('asks for a sign-in that could not be signed')
    },
  )
  const answer = await probe(client, order, quote.request, signal, { [SIGN_IN_HEADER]: signed.value })
  if (answer.status !== 'free') return answer
  // Some sellers say in this way that the wallet has bought nothing yet.
  if (canPay && [401, 403].includes(answer.response.status)) {
    drop(answer)
    return quote
  }
  return { ...answer, signedIn: true, secrets: { 'sign-in': signed.value, signature: signed.signature.slice(2) } }
}

function signerFor({ walletAddress, signature }: Allowed, wallet: Wallet | undefined): MessageSigner {
  const address = getAddress(walletAddress)
  if (signature) return { address, signMessage: () => Promise.resolve(signature) }
  if (!wallet?.signMessage) throw failure('wallet_unavailable', 'To sign in, the account needs signMessage.')
  checkIsRegistered(wallet, walletAddress)
  return { address, signMessage: wallet.signMessage }
}

function explain(reason: Denial, host: string): Failure {
  switch (reason) {
    case 'frozen':
      return denial('frozen', 'Payments and sign-ins are frozen for this agent.')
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
