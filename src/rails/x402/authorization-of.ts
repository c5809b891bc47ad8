import { type Address, type Hex, type NetworkId, NETWORKS } from '@/core/networks'
import { toUnixSeconds } from '@/core/time'
import type { Payment } from '@/generated/prisma/client'
import { toTypedAuthorization, type TypedAuthorization } from '@/wire/authorization'

/** The one thing that is ever signed for a payment. */
export function authorizationOf(payment: Payment): TypedAuthorization {
  return toTypedAuthorization(NETWORKS[payment.network as NetworkId], {
    from: payment.walletAddress as Address,
    to: payment.payTo as Address,
    value: payment.amountMicros.toString(),
    validAfter: '0',
    validBefore: String(toUnixSeconds(payment.validBefore as Date)),
    nonce: payment.nonce as Hex,
  })
}
