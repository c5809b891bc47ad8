import { stripVTControlCharacters } from 'node:util'
import type { Log } from '@/platform/log'

/** While a command's work runs, what Next.js, a library or Node would print on standard error goes to the log. */
export async function capturingConsole<Result>(log: Log, work: () => Promise<Result>): Promise<Result> {
  const { error, warn } = console
  console.error = (...parts: unknown[]) => log.error(...toEntry(parts))
  console.warn = (...parts: unknown[]) => log.warn(...toEntry(parts))
  process.removeAllListeners('warning').on('warning', (err) => log.warn({ err }, 'Node gave a warning'))
  const onUncaught = (err: unknown): void => {
    log.error({ err }, 'An error was not caught')
    // Next.js has a listener of its own, by which a page's error does not end the server.
    if (process.listenerCount('uncaughtException') === 1) process.exit(1)
  }
  process.on('uncaughtException', onUncaught)
  try {
    return await work()
  } finally {
    process.off('uncaughtException', onUncaught)
    Object.assign(console, { error, warn })
  }
}

// No object but an error, since it could be a request with its cookies.
function toEntry(parts: unknown[]): [{ err?: Error; text: string }, string] {
  const text = stripVTControlCharacters(parts.filter((part) => typeof part === 'string').join(' '))
  return [{ err: parts.find((part) => part instanceof Error), text: text.slice(0, 2000) }, 'A library reported this']
}
