import { performance } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'

const BUSY_SHARE = 0.5
/** The longest single wait, so that long work still finishes under constant load. */
const LONGEST_WAIT_MS = 200

/** Waits while the event loop is busy with other work. Long jobs call this between their slices. */
export async function giveWayToRequests(): Promise<void> {
  const until = performance.now() + LONGEST_WAIT_MS
  for (let probeMs = 2; performance.now() < until; probeMs += 4) {
    const before = performance.eventLoopUtilization()
    await sleep(probeMs)
    if (performance.eventLoopUtilization(before).utilization < BUSY_SHARE) return
  }
}
