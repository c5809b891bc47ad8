import { type TRPC_ERROR_CODE_KEY, type TRPCDefaultErrorShape, TRPCError } from '@trpc/server'
import type { z } from 'zod'
import { type FaultKind, isFault } from '@/core/errors'
import { MAX_API_REQUEST_BYTES } from '@/core/limits'
import { describeIssues } from '@/core/schemas'
import type { Log } from '@/platform/log'

const TRPC_CODES: Record<FaultKind, TRPC_ERROR_CODE_KEY> = {
  invalid: 'BAD_REQUEST',
  unauthorized: 'UNAUTHORIZED',
  forbidden: 'FORBIDDEN',
  not_found: 'NOT_FOUND',
  conflict: 'CONFLICT',
  busy: 'TOO_MANY_REQUESTS',
  unavailable: 'SERVICE_UNAVAILABLE',
}

export interface ApiErrorShape {
  message: string
  code: TRPCDefaultErrorShape['code']
  data: {
    code: TRPC_ERROR_CODE_KEY
    httpStatus: number
    path?: string
    /** Budgetbrake's error code, such as `name_taken`. */
    error: string
    issues?: { path: string; message: string }[]
  }
}

/** For the first middleware of a router: gives a fault the status of its kind, and logs what an operator should see. */
export function rethrowFailure(error: TRPCError, path: string, log: Log): never {
  const { cause } = error
  if (isFault(cause)) {
    if (cause.cause) log.warn({ err: cause, path }, 'A request could not be served')
    throw new TRPCError({ code: TRPC_CODES[cause.kind], message: cause.message, cause })
  }
  const isAbort = cause?.name === 'AbortError'
  if (error.code === 'INTERNAL_SERVER_ERROR' && !isAbort) log.error({ err: cause ?? error, path }, 'A request failed')
  throw error
}

/** Every error has one of our codes and a message fit to show, and never a stack trace or a database driver's message. */
export function formatError({ shape, error }: { shape: TRPCDefaultErrorShape; error: TRPCError }): ApiErrorShape {
  const { code, httpStatus, path } = shape.data
  const answer = (ours: string, message: string, issues?: ApiErrorShape['data']['issues']): ApiErrorShape => ({
    message,
    code: shape.code,
    data: { code, httpStatus, path, error: ours, issues },
  })
  const { cause } = error
  if (isFault(cause)) return answer(cause.code, cause.message)
  if (code === 'INTERNAL_SERVER_ERROR') return answer('internal_error', 'The server failed. Its log says why.')
  if (code === 'PAYLOAD_TOO_LARGE') {
    return answer('invalid_request', `The request is larger than the limit of ${MAX_API_REQUEST_BYTES / 1024} KB.`)
  }
  if (cause?.name !== 'ZodError') return answer('invalid_request', shape.message)
  const invalid = cause as z.ZodError
  const issues = invalid.issues.slice(0, 50).map((issue) => ({ path: issue.path.join('.'), message: issue.message }))
  return answer('invalid_request', describeIssues(invalid), issues)
}
