import { type Fault, fault, type FaultKind, isFault } from '@/core/errors'

// These messages are ours. CDP's own text could quote a request.
const ERRORS = {
  cdp_not_connected: ['conflict', 'Coinbase CDP is not connected. An owner can connect it under Settings.'],
  cdp_unauthorized: ['invalid', 'Coinbase CDP does not accept the API key or the wallet secret.'],
  cdp_account_not_found: ['invalid', "The organization's Coinbase CDP project has no account with this address."],
  cdp_refused: ['conflict', "Coinbase CDP refused the request. Check the project's policies, IP list and billing."],
  cdp_rate_limited: ['busy', "Coinbase CDP's rate limit was reached."],
  cdp_timeout: ['unavailable', 'Coinbase CDP did not answer in time.'],
  cdp_unavailable: ['unavailable', 'Coinbase CDP is out of reach, or gave no valid answer.'],
  cdp_wrong_signature: ['unavailable', "Coinbase CDP's signature is not the wallet's over what was asked."],
} satisfies Record<string, [FaultKind, string]>

export type CdpErrorCode = keyof typeof ERRORS
export const CDP_ERROR_CODES = Object.keys(ERRORS) as CdpErrorCode[]

export function cdpFault(code: CdpErrorCode, cause?: unknown): Fault {
  const [kind, message] = ERRORS[code]
  return fault(kind, code, message, cause)
}

export function isCdpFault(error: unknown): error is Fault & { code: CdpErrorCode } {
  return isFault(error) && error.code in ERRORS
}

export function explainCdpError(code: CdpErrorCode): string {
  return ERRORS[code][1]
}
