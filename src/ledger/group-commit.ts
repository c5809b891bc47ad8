import { busy, type Command, failsWholeBatch } from './command'
import type { Claim, Connections } from './connections'
import type { Entry, RunBatch } from './run-batch'

const MAX_BATCH = 200
const MAX_WAITING_PER_ORGANIZATION = 2000
/** So that one agent cannot fill its organization's queue. */
const MAX_WAITING_PER_AGENT = 500
const MAX_WAIT_MS = 10_000

export type Submit = <Result>(command: Command<Result>) => Promise<Result>

type Waiting = Entry & { since: number }

interface Queue {
  /** The waiting commands, urgent ones first. */
  entries: Waiting[]
  claim: Claim
}

/**
 * An organization's commands queue while its transaction is in flight, and the next transaction takes them together.
 * On an idle server nothing waits.
 */
export function createGroupCommit(runBatch: RunBatch, connections: Connections): Submit {
  const queues = new Map<string, Queue>()

  /** Commits the next batch from `entries`: the queue itself, or one entry of a failed batch that is being retried. */
  async function commitNext(organizationId: string, queue: Queue, entries: Waiting[]): Promise<void> {
    let batch: Waiting[] | undefined
    const take = (): Waiting[] => (batch ??= entries.splice(0, MAX_BATCH))
    queue.claim.isUrgent = [entries[0], queue.entries[0]].some((entry) => entry?.command.isUrgent)
    try {
      const left = await runBatch(organizationId, queue.claim, take)
      if (left.length === 0) return
      entries.unshift(...left)
      entries.sort((one, other) => Number(!one.command.isUrgent) - Number(!other.command.isUrgent))
    } catch (error) {
      const failed = take()
      const retrySingly = failed.length > 1 && !failsWholeBatch(error)
      for (const entry of failed) {
        if (retrySingly) await commitNext(organizationId, queue, [entry])
        else entry.reject(error)
      }
    }
  }

  async function drain(organizationId: string, queue: Queue): Promise<void> {
    const { entries } = queue
    while (entries.length > 0) {
      await commitNext(organizationId, queue, entries)
      const tooOld = performance.now() - MAX_WAIT_MS
      for (const entry of entries.splice(0)) {
        if (entry.since < tooOld) entry.reject(busy())
        else entries.push(entry)
      }
    }
    queues.delete(organizationId)
  }

  return <Result>(command: Command<Result>) =>
    new Promise<Result>((resolve, reject) => {
      const { organizationId } = command.caller
      const entry: Waiting = { command, resolve, reject, since: performance.now() }
      const queue = queues.get(organizationId)
      if (queue) {
        if (command.isUrgent) connections.makeUrgent(queue.claim)
        return join(queue.entries, entry)
      }
      const started = { entries: [entry], claim: { isUrgent: false } }
      queues.set(organizationId, started)
      void drain(organizationId, started)
    })
}

function join(queue: Waiting[], entry: Waiting): void {
  if (entry.command.isUrgent) {
    const position = queue.findLastIndex(({ command }) => command.isUrgent) + 1
    if (position < MAX_WAITING_PER_ORGANIZATION) queue.splice(position, 0, entry)
    else entry.reject(busy())
  } else if (isFull(queue, entry.command.caller.agentId)) entry.reject(busy())
  else queue.push(entry)
}

function isFull(queue: Waiting[], agentId: string): boolean {
  if (queue.length < MAX_WAITING_PER_AGENT) return false
  if (queue.length >= MAX_WAITING_PER_ORGANIZATION) return true
  return queue.filter(({ command }) => command.caller.agentId === agentId).length >= MAX_WAITING_PER_AGENT
}
