export type FailureCode = 'unreachable' | 'timeout' | 'rate_limited' | 'refused' | 'server_error'

/** Never an error's own message, which can hold an address or a secret. */
export interface Failure {
  code: FailureCode
  /** Slack's word for it, or a status. */
  detail: string | null
  retryAfterMs?: number
}
