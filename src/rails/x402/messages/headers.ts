import type { X402Version } from './challenge'

/** In lower case, as Node gives them. */
export type HttpHeaders = Record<string, string>

/** The second is not the protocol's, but some sellers use it. */
export const CHALLENGE_HEADERS = ['payment-required', 'x-payment-required'] as const
export const SIGN_IN_HEADER = 'sign-in-with-x'
export const PAYMENT_HEADERS: Record<X402Version, string> = { 1: 'x-payment', 2: 'payment-signature' }
export const SETTLEMENT_HEADERS: Record<X402Version, string> = { 1: 'x-payment-response', 2: 'payment-response' }

export const MPP_CHALLENGE_HEADER = 'www-authenticate'
export const MPP_RECEIPT_HEADER = 'payment-receipt'
/** The only headers that a challenge may name for its credential. */
export const MPP_CREDENTIAL_HEADERS = ['authorization', 'payment-authorization'] as const
