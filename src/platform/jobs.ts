import { Logger, type LogLevel, run, type Runner } from 'graphile-worker'
import type pg from 'pg'
import type { Queries } from './database'
import type { Log } from './log'

// The worker reports each finished job as information, which would be a line a minute.
const LEVELS: Record<LogLevel, 'error' | 'warn' | 'debug'> = {
  error: 'error',
  warning: 'warn',
  info: 'debug',
  debug: 'debug',
}

export interface Tasks {
  sweep: () => Promise<void>
  read_cards: () => Promise<void>
  tend_notices: () => Promise<void>
  tend_refunds: () => Promise<void>
  check_sellers: () => Promise<void>
  import_sellers: () => Promise<void>
  send_notices: (payload: unknown) => void
}

// One that fails is not retried, since the next minute's does its work.
const CRONTAB = ['sweep', 'read_cards', 'tend_notices', 'tend_refunds', 'check_sellers', 'import_sellers']
  .map((task) => `* * * * * ${task} ?max=1&jobKey=${task}`)
  .join('\n')

/** Runs the job queue. However many servers do, each minute's tasks run on one of them. */
export function startJobs(pool: pg.Pool, log: Log, tasks: Tasks): Promise<Runner> {
  return run({
    pgPool: pool,
    taskList: { ...tasks },
    crontab: CRONTAB,
    // A worker for each task, so that none waits for another.
    concurrency: Object.keys(tasks).length,
    noHandleSignals: true,
    logger: new Logger((scope) => (level, message) => log[LEVELS[level]]({ task: scope.taskIdentifier }, message)),
  })
}

/** Queues a job, in place of one with the same task and payload that has not begun. */
export async function scheduleJob(db: Queries, task: keyof Tasks, payload: object, delayMs: number): Promise<void> {
  const json = JSON.stringify(payload)
  await db.$executeRaw`
    SELECT graphile_worker.add_job(${task}, ${json}::text::json, job_key => ${`${task} ${json}`},
      run_at => clock_timestamp() + ${delayMs}::int * interval '1 millisecond')`
}
