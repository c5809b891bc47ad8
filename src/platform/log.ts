import { type Logger, pino } from 'pino'
import { createRepeatGuard } from './log-repeats'

export type Log = Logger

const DEBUG_LEVEL = 20
/** Its user and password, and all after its host, where an RPC's or a webhook's key is. */
const URL_PARTS = /\b((?:https?|wss?|postgres(?:ql)?|smtps?):\/\/)(?:[^\s"\\/]*@)?([^\s"\\/?#]*)[^\s"\\]*/gi
const KEY = /(bb_agent_|whsec_|[rs]k_(?:live|test)_|session_token=)[^\s"\\;]+/g

/** JSON lines on standard error, which leaves standard output to what a command prints. */
export function createLog(level: string, destination: pino.DestinationStream = pino.destination(2)): Log {
  const options = { level, base: undefined, serializers: { err: describeError } }
  const unguarded = pino({ ...options, hooks: { streamWrite: withoutSecrets } }, destination)
  const mayWrite = createRepeatGuard((message, count) => unguarded.warn({ message, count }, 'Repeats were left out'))
  const logMethod: NonNullable<pino.LoggerOptions['hooks']>['logMethod'] = function (parts, write, severity) {
    if (severity <= DEBUG_LEVEL || mayWrite(String(parts.at(-1)))) write.apply(this, parts)
  }
  return pino({ ...options, hooks: { logMethod, streamWrite: withoutSecrets } }, destination)
}

// We log none, but a library's error may quote one.
function withoutSecrets(line: string): string {
  return line.replace(URL_PARTS, '$1$2').replace(KEY, '$1…')
}

// Not the error's other fields: a driver's hold the values of its query, and an RPC client's the URL with its key.
function describeError(error: unknown): object {
  if (!(error instanceof Error)) return { message: String(error) }
  const cause = error.cause === undefined ? undefined : describeError(error.cause)
  return { message: error.message, code: 'code' in error ? error.code : undefined, stack: error.stack, cause }
}
