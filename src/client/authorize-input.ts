import { formatUsd } from '@/core/money'
import type { RawChallenges } from '@/rails/paid-request/messages/offers'
import type { AuthorizeInput } from './agent-api'
import type { Client } from './client'
import { isGeneratedKey } from './keys'
import type { Order } from './order'
import type { Quote } from './probe'
import { cannotSignTempo, type Wallet } from './wallet'

/** What the server judges, for a payment and for its dry run alike. */
export function toAuthorizeInput(
  client: Client,
  { request, identity, maxAmountUsd, context, payAgain }: Order,
  quote: Quote,
  wallet: Wallet | undefined,
  idempotencyKey: string,
): AuthorizeInput {
  return {
    idempotencyKey,
    keyGenerated: isGeneratedKey(idempotencyKey),
    url: quote.request.url.href,
    originalUrl: quote.request.url.href === request.url.href ? undefined : request.url.href,
    method: quote.request.method,
    originalMethod: request.method,
    requestHash: identity().requestHash,
    headersHash: identity().headersHash,
    ...payableBy(wallet, quote),
    maxAmountUsd: maxAmountUsd === undefined ? undefined : formatUsd(maxAmountUsd),
    context,
    payAgain,
    clientId: client.id,
    walletAddress: wallet?.address,
  }
}

/** The server is not shown offers that this wallet could not sign. */
function payableBy(wallet: Wallet | undefined, { raw }: Quote): RawChallenges {
  if (!wallet || wallet.signTransaction) return raw
  if (raw.paymentRequired === undefined) throw cannotSignTempo()
  return { paymentRequired: raw.paymentRequired }
}
