import { z } from 'zod'
import { type Address, type Hex, NETWORKS, usdcOf, X402_NETWORK_IDS, type X402NetworkId } from '@/chains/networks'
import { USABLE_MARGIN_SECONDS } from '@/core/limits'
import { hexSchema } from '@/core/schemas'
import { addMs, SECOND_MS, startOf, toUnixSeconds } from '@/core/time'
import type { Payment, WalletMode } from '@/generated/prisma/client'
import type { Offer } from '@/ledger/authorize/purchase'
import type { AgentSettings } from '@/ledger/books/settings'
import { isOpen } from '@/ledger/payment'
import type { Rail } from '@/ledger/rail'
import { decrypt } from '@/platform/encryption'
import type { Settings } from '@/platform/settings'
import { type Challenge, isPayable, type X402Offer } from './messages/challenge'
import { toTypedAuthorization, type TypedAuthorization, typedAuthorizationSchema } from './messages/payment'

// x402's `exact` scheme: the wallet signs an authorization for one USDC transfer, which the seller takes to the chain.

declare module '@/ledger/payment' {
  interface PaymentTerms {
    /** Set where Coinbase CDP signs. Its signature is stored before anyone is given it. */
    signer?: 'cdp'
    encryptedSignature?: string
  }
}

declare module '@/ledger/rail' {
  interface RailSettings {
    walletMode: WalletMode
  }
}

export const x402Rail: Rail = {
  stageOf(payment) {
    if (awaitsSignature(payment)) return 'preparing'
    // A payment is `submitted` as soon as CDP has signed it, before any client has the signature.
    const { status, terms, client } = payment
    return terms.signer === 'cdp' && status === 'submitted' && client.httpStatus === undefined ? 'unsent' : undefined
  },
  isUsable: ({ validBefore }, now) => !validBefore || validBefore > addMs(now, USABLE_MARGIN_SECONDS * SECOND_MS),
  settingsSql: { walletMode: 'a.wallet_mode', signsAtGateway: `a.wallet_mode = 'gateway'` },
}

/** Whether the agent has a wallet, and any wallet that the client `holds` is that one. CDP ignores the client's. */
export function signsForWallet({ walletAddress, walletMode }: AgentSettings, holds: string | undefined): boolean {
  return walletAddress !== undefined && (walletMode === 'cdp' || (holds ?? walletAddress) === walletAddress)
}

/** Whether an open payment still needs its signature from CDP. If so, nobody can move its money. */
export function awaitsSignature(payment: Pick<Payment, 'status' | 'terms'>): boolean {
  return payment.terms.signer === 'cdp' && !payment.terms.encryptedSignature && isOpen(payment)
}

export function toX402Offer(
  spend: Offer['spend'],
  { network, errors, validitySeconds, isUpfront }: X402Offer,
  nonce: Hex,
): Offer {
  spend.isUpfront = isUpfront
  spend.asset = errors.includes('asset_not_allowed') ? undefined : network && usdcOf(network)
  return {
    spend,
    errors,
    prepare({ settings, now }) {
      const { walletAddress, walletMode } = settings.of(spend.agentId)
      const validBefore = addMs(startOf(now, SECOND_MS), validitySeconds * SECOND_MS)
      return { walletAddress, reference: nonce, validBefore, terms: walletMode === 'cdp' ? { signer: 'cdp' } : {} }
    },
  }
}

/** The EIP-3009 authorization for a payment. Nothing else is ever signed for it. */
export function authorizationOf(payment: Payment): TypedAuthorization {
  return toTypedAuthorization(NETWORKS[payment.network as X402NetworkId], {
    from: payment.walletAddress as Address,
    to: payment.payTo as Address,
    value: payment.amountMicros.toString(),
    validAfter: '0',
    validBefore: String(toUnixSeconds(payment.validBefore as Date)),
    nonce: payment.reference as Hex,
  })
}

/** What a signature's encryption is bound to, so that it cannot be moved to another payment. */
export const signatureContext = ({ id }: Payment): string => `${id}/signature`

export function signatureOf({ secret }: Settings, payment: Payment): Hex | undefined {
  const { signer, encryptedSignature } = payment.terms
  if (!signer) return undefined
  if (!encryptedSignature) throw new Error(`Payment ${payment.id} has no signature to hand out`)
  return decrypt(secret, encryptedSignature, signatureContext(payment)) as Hex
}

export function findX402Offer({ network, payTo, amountMicros }: Payment, challenge?: Challenge): number | null {
  const same = challenge?.offers.find(
    (offer) =>
      isPayable(offer) && offer.network.id === network && offer.payTo === payTo && offer.amountMicros === amountMicros,
  )
  return same?.index ?? null
}

/** What an allowed answer adds for x402. */
export const x402TermsSchema = z.object({
  protocol: z.literal('x402'),
  network: z.enum(X402_NETWORK_IDS),
  x402Version: z.literal([1, 2]),
  typedData: typedAuthorizationSchema,
  /** Over `typedData`, where the wallet is at Coinbase CDP. Otherwise the client signs. */
  signature: hexSchema.optional(),
})
export type X402Terms = z.infer<typeof x402TermsSchema>

/** There is no `challenge` for a replay to a seller that now offers only MPP. */
export function toX402Terms(payment: Payment, challenge: Challenge | undefined, settings: Settings): X402Terms {
  return {
    protocol: 'x402',
    network: payment.network as X402NetworkId,
    x402Version: challenge?.version ?? 2,
    typedData: authorizationOf(payment),
    signature: signatureOf(settings, payment),
  }
}
