import { type Logger, pino } from 'pino'

export type Log = Logger

/** JSON lines on standard error, which leaves standard output to what a command prints. */
export function createLog(level: string): Log {
  return pino({ level, base: undefined, serializers: { err: describeError } }, pino.destination(2))
}

// Not the error's other fields: a driver's hold the values of its query, and an RPC client's the URL with its key.
function describeError(error: unknown): object {
  if (!(error instanceof Error)) return { message: String(error) }
  const cause = error.cause === undefined ? undefined : describeError(error.cause)
  return { message: error.message, code: 'code' in error ? error.code : undefined, stack: error.stack, cause }
}
