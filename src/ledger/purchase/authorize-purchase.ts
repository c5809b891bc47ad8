import type { Payment } from '@/generated/prisma/client'
import type { Books } from '../books/books'
import { type Need, sellerNeeds } from '../books/needs'
import type { Command } from '../command'
import { askWebhook } from '../webhook/ask'
import { deny, denyOutright, refuse } from './deny'
import { asGrant, findApproval } from './earlier-approval'
import { findEarlier, findUnheardOf, mayBeRetry, refuseRepeat } from './earlier-payment'
import { hold, toHeld } from './hold'
import { goesAhead, judge, needsToJudge } from './judge'
import type { FinalResult, Purchase, PurchaseResult } from './purchase'
import { denialCounter } from './record-decision'
import { denyReplay, replay } from './replay'
import { allowanceOf, reserve } from './reserve'

/** Allows, holds or denies a purchase, unless it repeats one that has a payment already. */
export function authorizePurchase(purchase: Purchase): Command<PurchaseResult & { at: Date }> {
  const { caller, idempotencyKey, fingerprint, clientId } = purchase
  return {
    caller,
    needs(books) {
      const needs: Need[] = purchase.candidates.flatMap((candidate) => needsToJudge(books, candidate))
      needs.push({ kind: 'purchase', agentId: caller.agentId, idempotencyKey, fingerprint })
      needs.push({ kind: 'counter', ...denialCounter(caller.agentId, books.now) })
      if (purchase.keyGenerated)
        needs.push({ kind: 'earlier', fingerprint, clientId, arrivedAt: purchase.arrivedAt ?? books.now })
      return needs
    },
    run: async (books) => ({ ...(await route(books, purchase)), at: books.now }),
  }
}

async function route(books: Books, purchase: Purchase): Promise<PurchaseResult> {
  const earlier = findEarlier(books, purchase)
  if (earlier) return repeat(books, purchase, earlier)
  const unheardOf = mayBeRetry(books, purchase) ? findUnheardOf(books, purchase) : []
  if (unheardOf.length > 0) return { kind: 'wait', paymentIds: unheardOf.map(({ id }) => id) }
  return decideAfresh(books, purchase)
}

export async function repeat(books: Books, purchase: Purchase, payment: Payment): Promise<FinalResult> {
  const refusal = refuseRepeat(books, payment, purchase)
  if (refusal) return refuse(books, purchase, judge(books, purchase), refusal)
  // After a redirect, it may have gone to another host than the one that answers now.
  await books.load(sellerNeeds(payment.host))
  const denials = denyReplay(books, purchase, payment)
  return denials.length === 0 ? replay(books, purchase, payment) : denyOutright(books, purchase, denials)
}

async function decideAfresh(books: Books, purchase: Purchase): Promise<PurchaseResult> {
  const { frozen, walletAddress, walletMode, webhook } = books.settings.of(purchase.caller.agentId)
  const { live: approval, refusal } = findApproval(books, purchase)
  const judgement = judge(books, purchase, asGrant(approval))
  const { decision } = judgement
  if (refusal && !frozen) return refuse(books, purchase, judgement, refusal)
  if (decision.outcome === 'deny') return deny(books, purchase, judgement, decision.denials)
  // Where CDP signs, a wallet that the client happens to hold plays no part.
  const signer = walletMode === 'cdp' ? walletAddress : (purchase.walletAddress ?? walletAddress)
  if (purchase.nonce && (!walletAddress || signer !== walletAddress)) {
    return refuse(books, purchase, judgement, { kind: 'refused', code: 'wallet_mismatch' })
  }
  // The service's hold stands until a person answers, so that retries cannot fish for another answer.
  const heldByWebhook = webhook?.mode === 'enforce' && approval?.holds.includes('decision_webhook')
  if ((heldByWebhook || !goesAhead(judgement)) && approval?.status === 'pending') return toHeld(books, approval)
  const { consult, observed } = askWebhook(books, purchase, judgement)
  if (consult) return consult

  const allowance = { ...allowanceOf(decision), approval }
  if (goesAhead(judgement)) return { ...(await reserve(books, purchase, judgement, allowance)), observed }
  const opened = await hold(books, purchase, judgement, allowance.lifted, approval)
  if (!opened) return refuse(books, purchase, judgement, { kind: 'refused', code: 'approval_queue_full' })
  return { ...toHeld(books, opened), observed }
}
