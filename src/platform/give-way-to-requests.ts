import { performance } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'

const BUSY_SHARE = 0.5
/** So that long work still ends under a load that never lets up. */
const LONGEST_WAIT_MS = 200

/** For long work, between its slices: waits while the process is busy with anything else. */
export async function giveWayToRequests(): Promise<void> {
  const until = performance.now() + LONGEST_WAIT_MS
  for (let probeMs = 2; performance.now() < until; probeMs += 4) {
    const before = performance.eventLoopUtilization()
    await sleep(probeMs)
    if (performance.eventLoopUtilization(before).utilization < BUSY_SHARE) return
  }
}
