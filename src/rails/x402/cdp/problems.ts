import { type Fault, fault, type FaultKind, isFault } from '@/core/errors'

// None of it is CDP's own text, which could quote a request.
const PROBLEMS = {
  cdp_not_connected: ['conflict', 'Coinbase CDP is not connected. An owner can connect it under Settings.'],
  cdp_unauthorized: ['invalid', 'Coinbase CDP does not accept the API key or the wallet secret.'],
  cdp_account_not_found: ['invalid', "The organization's Coinbase CDP project has no account with this address."],
  cdp_refused: ['conflict', "Coinbase CDP refused the request. Check the project's policies, IP list and billing."],
  cdp_rate_limited: ['busy', "Coinbase CDP's rate limit was reached."],
  cdp_timeout: ['unavailable', 'Coinbase CDP did not answer in time.'],
  cdp_unavailable: ['unavailable', 'Coinbase CDP is out of reach, or gave no valid answer.'],
  cdp_wrong_signature: ['unavailable', "Coinbase CDP's signature is not the wallet's over what was asked."],
} satisfies Record<string, [FaultKind, string]>

export type CdpProblem = keyof typeof PROBLEMS
export const CDP_ERROR_CODES = Object.keys(PROBLEMS) as CdpProblem[]

export function cdpFault(problem: CdpProblem, cause?: unknown): Fault {
  const [kind, message] = PROBLEMS[problem]
  return fault(kind, problem, message, cause)
}

export function isCdpFault(error: unknown): error is Fault & { code: CdpProblem } {
  return isFault(error) && error.code in PROBLEMS
}

export function explainProblem(problem: CdpProblem): string {
  return PROBLEMS[problem][1]
}
