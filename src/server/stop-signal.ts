import { once } from 'node:events'

/** Aborts when the process is asked to end, or when the process that forked it is gone. */
export function stopSignal(): AbortSignal {
  const stopping = new AbortController()
  // The listeners stay: npm passes on the Ctrl-C that the terminal has already sent, and that must not cut cleanup short.
  for (const event of ['SIGINT', 'SIGTERM', 'SIGHUP', 'disconnect']) process.on(event, () => stopping.abort())
  if (process.send && !process.connected) stopping.abort()
  return stopping.signal
}

export async function untilAborted(signal: AbortSignal): Promise<void> {
  if (!signal.aborted) await once(signal, 'abort')
}
