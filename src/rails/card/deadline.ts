import { once } from 'node:events'

/** Stripe waits 2 s, and the rest is for the way there and back. */
const DEADLINE_MS = 1500

export interface Deadline {
  signal: AbortSignal
  passed: Promise<undefined>
  /** By the clock too, since a busy process runs its timers late. */
  hasPassed: () => boolean
  /** For a request that has had its answer. */
  cancel: () => void
}

export function startDeadline(): Deadline {
  const dueMs = performance.now() + DEADLINE_MS
  const controller = new AbortController()
  const timer = setTimeout(() => controller.abort(), DEADLINE_MS)
  const { signal } = controller
  return {
    signal,
    passed: once(signal, 'abort').then(() => undefined),
    hasPassed: () => signal.aborted || performance.now() >= dueMs,
    cancel: () => clearTimeout(timer),
  }
}
