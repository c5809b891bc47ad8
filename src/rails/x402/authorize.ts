import type { Caller } from '@/ledger/command'
import { authorizePurchase } from '@/ledger/purchase/authorize-purchase'
import { awaitSignOfLife } from '@/ledger/purchase/await-sign-of-life'
import type { Services } from '@/ledger/services'
import { inWaitingRoom } from '@/ledger/waiting-room'
import { deriveKey } from '@/platform/secrets'
import { readChallenge } from '@/wire/read-challenge'
import type { AuthorizeAnswer, AuthorizeRequest } from './schemas'
import { toAnswer } from './to-answer'
import { toPurchase } from './to-purchase'

/** Answers a 402 for an agent: what to sign, whom to wait for, or why not. */
export async function authorizeX402(
  services: Services,
  caller: Caller,
  request: AuthorizeRequest,
  signal?: AbortSignal,
): Promise<AuthorizeAnswer> {
  const { ledger, settings } = services
  const challenge = readChallenge(request.paymentRequired)
  const nonceKey = services.once('nonce-key', () => deriveKey(settings.secret, 'nonce'))
  const purchase = toPurchase(caller, request, challenge, nonceKey)
  for (;;) {
    const result = await ledger.submit(authorizePurchase(purchase))
    if (result.kind !== 'wait') return toAnswer(result, request.idempotencyKey, challenge, settings)
    const arrivedAt = (purchase.arrivedAt ??= result.at)
    await inWaitingRoom(services, caller.agentId, () => awaitSignOfLife(ledger, result.paymentIds, arrivedAt, signal))
  }
}
