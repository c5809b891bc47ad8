import { z } from 'zod'
import type { Hex } from '@/chains/networks'
import { isJsonObject } from '../../paid-request/messages/json'
import { SIGN_IN_HEADER } from './challenge'

// x402's `sign-in-with-x`: the wallet signs a message in place of a payment, and gets what it has already bought.

const lineSchema = z
  .string()
  .max(8192)
  .regex(/^[^\r\n]*$/)

export const signInChallengeSchema = z.object({
  info: z.object({
    domain: lineSchema,
    uri: lineSchema,
    version: lineSchema,
    nonce: lineSchema,
    issuedAt: lineSchema,
    statement: lineSchema.optional(),
    expirationTime: lineSchema.optional(),
    notBefore: lineSchema.optional(),
    requestId: lineSchema.optional(),
    resources: z.array(lineSchema).max(20).optional(),
  }),
  supportedChains: z.array(z.object({ chainId: z.string(), type: z.string() })).max(100),
})

export type SignInChallenge = z.output<typeof signInChallengeSchema>

export interface MessageSigner {
  address: Hex
  signMessage(input: { message: string }): Promise<Hex>
}

/** The sign-in that a challenge's extensions offer, if an Ethereum wallet can make it. */
export function readSignIn(extensions: unknown): SignInChallenge | undefined {
  const declared = isJsonObject(extensions) ? extensions[SIGN_IN_HEADER] : undefined
  const challenge = declared === undefined ? undefined : signInChallengeSchema.safeParse(declared).data
  return challenge && chainsOf(challenge).length > 0 ? challenge : undefined
}

export function chainsOf({ supportedChains }: SignInChallenge): string[] {
  return supportedChains.flatMap(({ chainId, type }) =>
    type === 'eip191' && /^eip155:\d{1,15}$/.test(chainId) ? chainId : [],
  )
}

/** Whether the message names only this origin. A signature that names another could be replayed to sign in there. */
export function isBoundToOrigin({ info }: SignInChallenge, { host, origin }: URL): boolean {
  return info.domain === host && [info.uri, ...(info.resources ?? [])].every((uri) => URL.parse(uri)?.origin === origin)
}

/** Signs the challenge and returns the header's value. Throws if the challenge makes no valid message. */
export async function writeSignIn(
  { info }: SignInChallenge,
  chainId: string,
  signer: MessageSigner,
  url: URL,
): Promise<{ value: string; signature: string }> {
  // Only a process that signs in loads this code.
  const { createSIWxPayload, encodeSIWxHeader } = await import('@x402/extensions/sign-in-with-x')
  const payload = await createSIWxPayload({ ...info, chainId, type: 'eip191' }, signer, url.href)
  return { value: encodeSIWxHeader(payload), signature: payload.signature }
}
