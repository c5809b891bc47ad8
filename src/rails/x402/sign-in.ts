import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import { addressSchema } from '@/chains/addresses'
import type { Address, Hex } from '@/chains/networks'
import { urlSchema } from '@/core/agent-request'
import { actorOf, type SpendingCaller } from '@/core/caller'
import { fault, isFault } from '@/core/errors'
import { hostOf } from '@/core/hosts'
import { hexSchema } from '@/core/schemas'
import { addMs, MINUTE_MS, startOf } from '@/core/time'
import type { Books } from '@/ledger/books/books'
import type { CounterKey } from '@/ledger/books/counters'
import { counterNeed, sellerNeeds } from '@/ledger/books/needs'
import type { Command } from '@/ledger/command'
import type { Services } from '@/ledger/services'
import { allowsSignIn, catalogFacts, checkSeller } from '@/policy/catalog'
import { isGatewayOnly } from '@/policy/decide'
import { accountPath } from './cdp/accounts'
import { callCdp } from './cdp/call'
import { requireCredentials } from './cdp/connection'
import { cdpFault, isCdpFault } from './cdp/errors'
import { invalidChallenge } from './messages/read-challenge'
import { chainsOf, isBoundToOrigin, signInChallengeSchema, writeSignIn } from './messages/sign-in'
import { signsForWallet } from './rail'

/** A sign-in costs no budget, so this is what keeps a looping agent from filling the audit. */
const SIGN_INS_PER_MINUTE = 120

export const signInSchema = z.strictObject({
  url: urlSchema.describe('The URL that answered 402'),
  challenge: signInChallengeSchema
    .refine((challenge) => chainsOf(challenge).length > 0, 'supports no Ethereum chain')
    .describe("The challenge's `sign-in-with-x` extension"),
  walletAddress: addressSchema.optional().describe('The wallet that would sign'),
})

type SignInRequest = z.output<typeof signInSchema>
const denialSchema = z.enum([
  'frozen',
  'gateway_required',
  'host_not_listed',
  'seller_suspended',
  'origin_mismatch',
  'wallet_mismatch',
])
type Denial = z.infer<typeof denialSchema>

const allowedSchema = z.object({
  decision: z.literal('allow'),
  chainId: z.string(),
  walletAddress: hexSchema,
  /** Over the message, where the wallet is at Coinbase CDP. Otherwise the client signs. */
  signature: hexSchema.optional(),
})
type Allowed = z.infer<typeof allowedSchema>

export const signInAnswerSchema = z.discriminatedUnion('decision', [
  allowedSchema,
  z.object({ decision: z.literal('deny'), reason: denialSchema }),
])
export type SignInAnswer = z.infer<typeof signInAnswerSchema>

/** Decides and audits whether the agent's wallet may sign in at a seller. */
export async function authorizeSignIn(
  services: Services,
  caller: SpendingCaller,
  request: SignInRequest,
): Promise<SignInAnswer> {
  const decided = await services.ledger.submit(decideSignIn(caller, request))
  if (!decided) {
    const message = `This agent is past its limit of ${SIGN_INS_PER_MINUTE} sign-ins a minute. Nothing was decided.`
    throw fault('busy', 'rate_limited', message)
  }
  if (decided.decision === 'deny') return decided
  const { signsAtCdp, ...allowed } = decided
  return signsAtCdp ? { ...allowed, signature: await signAtCdp(services, caller, request, allowed) } : allowed
}

function counterOf({ agentId }: SpendingCaller, now: Date): CounterKey {
  const windowStart = startOf(now, MINUTE_MS)
  return { name: `sign-ins/${agentId}`, windowStart, bucket: '', expiresAt: addMs(windowStart, MINUTE_MS) }
}

type Decided = (Allowed & { signsAtCdp: boolean }) | Exclude<SignInAnswer, Allowed>

/** Its result is undefined past the limit. */
function decideSignIn(caller: SpendingCaller, request: SignInRequest): Command<Decided | undefined> {
  const { agentId } = caller
  const host = hostOf(request.url)
  return {
    caller,
    needs: (books) => [counterNeed(counterOf(caller, books.now)), ...sellerNeeds(host)],
    run(books) {
      const counter = counterOf(caller, books.now)
      if (books.counters.read(counter).count >= SIGN_INS_PER_MINUTE) return undefined
      books.counters.raise([counter], 0n)
      const event = { actor: actorOf(caller), agentId, subjectId: agentId }
      const reason = findDenial(books, caller, request)
      if (reason) {
        books.audit({ ...event, type: 'wallet.sign_in_denied', data: { host, reason } })
        return { decision: 'deny', reason }
      }
      const { policy, walletMode, walletAddress } = books.settings.of(agentId)
      const chains = chainsOf(request.challenge)
      // The message moves no money, so where the seller supports none of the agent's networks, any will do.
      const chainId = policy.allowNetworks.find((network) => chains.includes(network)) ?? (chains[0] as string)
      books.audit({ ...event, type: 'wallet.signed_in', data: { host, network: chainId, walletAddress } })
      return { decision: 'allow', chainId, walletAddress: walletAddress as Address, signsAtCdp: walletMode === 'cdp' }
    },
  }
}

function findDenial(books: Books, { agentId, gatewayId }: SpendingCaller, request: SignInRequest): Denial | undefined {
  const settings = books.settings.of(agentId)
  const { frozen, policy } = settings
  const host = hostOf(request.url)
  const seller = { host, ...catalogFacts({ host, payees: [] }, books.sellersOver(host)) }
  if (frozen) return 'frozen'
  if (!gatewayId && isGatewayOnly(settings)) return 'gateway_required'
  if (seller.sellerSuspended) return 'seller_suspended'
  if (!allowsSignIn(policy, host) || checkSeller(seller, settings).length > 0) return 'host_not_listed'
  if (!isBoundToOrigin(request.challenge, request.url)) return 'origin_mismatch'
  return signsForWallet(settings, request.walletAddress) ? undefined : 'wallet_mismatch'
}

/** The message is built here from the challenge, so that an agent cannot have CDP sign a text of its own. */
async function signAtCdp(
  services: Services,
  { organizationId }: SpendingCaller,
  { challenge, url }: SignInRequest,
  { chainId, walletAddress }: Allowed,
): Promise<Hex> {
  const { getAddress, verifyMessage } = await import('viem')
  const address = getAddress(walletAddress)
  async function signMessage({ message }: { message: string }): Promise<Hex> {
    const credentials = await requireCredentials(services, organizationId)
    const write = { body: { message }, idempotencyKey: randomUUID() }
    const asked = { path: `${await accountPath(address)}/sign/message`, write }
    const answer = await callCdp(services.settings, credentials, asked, z.object({ signature: z.string() }))
    const signature = answer.signature as Hex
    if (await verifyMessage({ address, message, signature }).catch(() => false)) return signature
    throw cdpFault('cdp_wrong_signature')
  }
  try {
    return (await writeSignIn(challenge, chainId, { address, signMessage }, url)).signature as Hex
  } catch (error) {
    if (isCdpFault(error)) throw fault('unavailable', 'sign_failed', `${error.message} Nothing was paid.`, error)
    throw isFault(error) ? error : invalidChallenge('asks for a sign-in that makes no valid message')
  }
}
