import { Challenge } from 'mppx'
import { z } from 'zod'
import { type Address, type Hex, NETWORKS, TEMPO_NETWORK_IDS, type TempoNetwork } from '@/chains/networks'
import { bytes32Schema } from '../../paid-request/messages/json'
import type { OfferError } from '../../x402/messages/challenge'
import { readBaseUnits, readPayTo, scanChallenge } from '../../x402/messages/read-challenge'
import { MPP_CREDENTIAL_HEADERS, type MppOffer, type MppSplit } from './offer'
import { FEE_MANAGER } from './terms'
import { validBeforeFor } from './to-terms'

const MAX_SPLITS = 10
/** The credential echoes the challenge in a header, and no server accepts a header longer than this. */
const MAX_ECHOED_CHARACTERS = 12_000
/** A longer description is left out of the echo, which is safe because the challenge's id does not cover it. */
const MAX_ECHOED_DESCRIPTION = 500

const splitSchema = z.object({
  recipient: z.unknown(),
  amount: z.unknown(),
  memo: bytes32Schema.nullish(),
})

const chargeSchema = z.object({
  amount: z.unknown().optional(),
  currency: z.string(),
  recipient: z.unknown().optional(),
  methodDetails: z
    .object({
      chainId: z.number().nullish(),
      feePayer: z.boolean().nullish(),
      memo: z.string().nullish(),
      supportedModes: z.array(z.string()).nullish(),
      splits: z.array(splitSchema).max(MAX_SPLITS).nullish(),
    })
    .nullish(),
})

/** Reads one `Payment` challenge, and collects its prose into `texts`. It never throws. */
export function readMppOffer(text: string, index: number, now: Date, texts: string[] = []): MppOffer {
  const blank = { protocol: 'mpp' as const, index, splits: [], sponsored: false, resources: [] }
  const read = deserialize(text, texts)
  if (!read) return { ...blank, errors: ['malformed_offer'] }
  const { id, realm, method, intent, request, expires, header = 'authorization', serialized } = read
  if (method !== 'tempo' || intent !== 'charge') return { ...blank, errors: ['unsupported_scheme'] }

  const charge = chargeSchema.safeParse(request).data
  const credentialHeader = MPP_CREDENTIAL_HEADERS.find((name) => name === header.toLowerCase())
  const expiresAt = expires === undefined ? undefined : new Date(expires)
  if (!charge || !credentialHeader || Number.isNaN(expiresAt?.getTime())) {
    return { ...blank, errors: ['malformed_offer'] }
  }

  const { chainId, feePayer, memo, supportedModes, splits: parts } = charge.methodDetails ?? {}
  const currency = charge.currency.toLowerCase()
  const network = findChain(chainId, currency)
  const token = network?.tokens.find(({ address }) => address === currency)
  const amount = readBaseUnits(charge.amount)
  const payTo = readRecipient(charge.recipient)
  const splits = (parts ?? []).map(readSplit)
  const splitMicros = splits.reduce((sum, { amountMicros = 0n }) => sum + amountMicros, 0n)
  const sponsored = feePayer === true
  const challenge = { id, realm, serialized, credentialHeader, expiresAt }

  const errors: OfferError[] = []
  // The indexer finds a payment on the chain by its memo, so a seller may not choose the memo.
  if (memo || supportedModes?.includes('pull') === false) errors.push('unsupported_transfer_method')
  if (!network) errors.push('network_not_allowed')
  if (network && !token) errors.push('asset_not_allowed')
  if (!amount || splitMicros >= amount || splits.some((split) => !split.amountMicros)) errors.push('invalid_amount')
  if (!payTo || splits.some((split) => !split.payTo)) errors.push('invalid_pay_to')
  if (validBeforeFor({ challenge, sponsored }, now) === undefined) errors.push('challenge_expired')

  const amountMicros = token && amount
  return {
    ...blank,
    errors,
    challenge,
    network,
    token,
    amountMicros,
    payTo,
    splits: splits.filter(isWhole),
    sponsored,
  }
}

function deserialize(text: string, texts: string[]): (Challenge.Challenge & { serialized: string }) | undefined {
  try {
    const challenge = Challenge.deserialize(text)
    scanChallenge(challenge, { texts, schemaTexts: texts })
    const { description = '' } = challenge
    const isEchoed = description.length <= MAX_ECHOED_DESCRIPTION && !hasControls(description)
    const serialized = Challenge.serialize(isEchoed ? challenge : { ...challenge, description: undefined })
    return serialized.length > MAX_ECHOED_CHARACTERS || hasControls(serialized)
      ? undefined
      : { ...challenge, serialized }
  } catch {
    return undefined
  }
}

function hasControls(text: string): boolean {
  return /[^\x20-\x7e\x80-\uffff]/.test(text)
}

/**
 * MPP clients disagree on the default `chainId`, so a missing one is inferred only from a token that one network has.
 */
function findChain(chainId: number | null | undefined, currency: string): TempoNetwork | undefined {
  const [network, another] = TEMPO_NETWORK_IDS.map((id) => NETWORKS[id]).filter((candidate) =>
    chainId == null ? candidate.tokens.some(({ address }) => address === currency) : candidate.chainId === chainId,
  )
  return another ? undefined : network
}

function readRecipient(recipient: unknown): Address | undefined {
  const address = readPayTo(recipient)
  return address === FEE_MANAGER ? undefined : address
}

function readSplit({ recipient, amount, memo }: z.output<typeof splitSchema>): Partial<MppSplit> {
  const split = { payTo: readRecipient(recipient), amountMicros: readBaseUnits(amount) }
  return memo ? { ...split, memo: memo.toLowerCase() as Hex } : split
}

function isWhole(split: Partial<MppSplit>): split is MppSplit {
  return split.payTo !== undefined && split.amountMicros !== undefined
}
