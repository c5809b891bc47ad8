import { SECOND_MS } from '@/core/time'

/**
 * Runs `work` with a signal that aborts at the time limit, or when `signal` does.
 * `AbortSignal.any` would do, but that Node 20 can collect a timeout that only it refers to, which then never fires.
 */
export async function withinTime<Result>(
  seconds: number,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const bound = new AbortController()
  const abort = (): void => bound.abort()
  const timer = setTimeout(abort, seconds * SECOND_MS)
  if (signal?.aborted) abort()
  signal?.addEventListener('abort', abort)
  try {
    return await work(bound.signal)
  } finally {
    clearTimeout(timer)
    signal?.removeEventListener('abort', abort)
  }
}

/** Waits until `work` has ended, well or badly, or until `signal` aborts. The work itself goes on. */
export function waitFor(work: Promise<unknown>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      signal.removeEventListener('abort', stop)
      resolve()
    }
    signal.addEventListener('abort', stop)
    if (signal.aborted) stop()
    work.then(stop, stop)
  })
}
