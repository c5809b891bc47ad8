import { type Failure, isFailure } from '@/client/failure'
import type { Explain } from '@/client/mcp/relay'
import { afterFailure, NEXT_STEPS } from './failures'
import { RETRY, RETRY_IF_KEYED } from './phrases'
import { explainHold } from './waiting'

export type OwnStep = (error: Failure) => string | undefined

/** The JSON that an agent reads about a failure. The cause of any other error is only for the log. */
export function explainFailure(error: unknown, ownStep?: OwnStep): { error: string; message: string; next: string } {
  if (isFailure(error))
    return {
      error: error.code,
      message: error.message,
      ...error.details,
      next: ownStep?.(error) ?? afterFailure(error),
    }
  const message = 'The MCP server failed. Its log has the cause.'
  return { error: 'internal_error', message, next: NEXT_STEPS.internal_error }
}

const SAME_CALL = 'call this tool again with exactly the same arguments'

/** For a paid tool of another MCP server, whose caller can give no idempotency key and may have none of our tools. */
export const explainToolFailure: Explain = (outcome) => {
  if ('error' in outcome) {
    const explained = explainFailure(outcome.error)
    return { ...explained, next: explained.next.replace(RETRY_IF_KEYED, SAME_CALL).replace(RETRY, SAME_CALL) }
  }
  const { status: _status, ...held } = explainHold(outcome.held)
  const next = `Give the user approvalUrl. Once they say that it is approved, ${SAME_CALL}. Do not split or change it to avoid the approval.`
  return { error: 'approval_required', ...held, next }
}
