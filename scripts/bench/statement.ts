import { monitorEventLoopDelay } from 'node:perf_hooks'
import type { Month } from '@/core/month'
import { closeMonth } from '@/features/statements/close-month'
import { exportCsv } from '@/features/statements/export-csv'
import { readStatement } from '@/features/statements/read-statement'
import type { Work } from '@/ledger/ledger'
import type { Services } from '@/ledger/services'

const MEGABYTE = 1024 * 1024

export interface StatementFigures {
  lines: number
  statementMs: number
  exportMs: number
  csvMegabytes: number
  /** How far the process's resident memory rose during the export. */
  memoryRiseMegabytes: number
  /** The longest that the export kept the process from other work. */
  longestPauseMs: number
}

/** Times the statement and its CSV on a month that `fillHistory` has filled. */
export async function measureStatement(
  services: Services,
  organizationId: string,
  month: Month,
): Promise<StatementFigures> {
  const wanted = { month, money: 'real', separator: 'comma' } as const
  const startedAt = performance.now()
  const { totals } = await readStatement(services, organizationId, wanted)
  const readAt = performance.now()

  const memoryBefore = process.memoryUsage.rss()
  let mostMemory = memoryBefore
  const watching = setInterval(() => (mostMemory = Math.max(mostMemory, process.memoryUsage.rss())), 20)
  const pauses = monitorEventLoopDelay({ resolution: 1 })
  pauses.enable()
  try {
    const { body, bytes } = await exportCsv(services, organizationId, wanted, new AbortController().signal)
    const lines = (await countLines(body)) - 1
    if (lines !== totals.lines) throw new Error(`The CSV has ${lines} lines, and the statement ${totals.lines}`)
    return {
      lines,
      statementMs: readAt - startedAt,
      exportMs: performance.now() - readAt,
      csvMegabytes: bytes / MEGABYTE,
      memoryRiseMegabytes: (mostMemory - memoryBefore) / MEGABYTE,
      longestPauseMs: pauses.max / 1e6,
    }
  } finally {
    clearInterval(watching)
    pauses.disable()
  }
}

async function countLines(body: ReadableStream<Uint8Array>): Promise<number> {
  const reader = body.getReader()
  let lines = 0
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read())
    for (let at = chunk.value.indexOf(10); at >= 0; at = chunk.value.indexOf(10, at + 1)) lines++
  return lines
}

export interface CloseFigures {
  closeMs: number
  longestLockMs: number
}

/** Closes the month, which must be the organization's first and have ended. */
export async function measureClose(services: Services, organizationId: string, month: Month): Promise<CloseFigures> {
  let longestLockMs = 0
  const record = async <Result>(work: Work<Result>): Promise<Result> => {
    const askedAt = performance.now()
    const result = await services.ledger.record(organizationId, work)
    longestLockMs = Math.max(longestLockMs, performance.now() - askedAt)
    return result
  }
  const startedAt = performance.now()
  await closeMonth({ services, organizationId, actor: { type: 'operator' }, ledger: { record } }, month)
  return { closeMs: performance.now() - startedAt, longestLockMs }
}
