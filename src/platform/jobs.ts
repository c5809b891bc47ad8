import { Logger, type LogLevel, run, type Runner } from 'graphile-worker'
import type pg from 'pg'
import type { Log } from './log'

// The worker reports each finished job as information, which would be a line a minute.
const LEVELS: Record<LogLevel, 'error' | 'warn' | 'debug'> = {
  error: 'error',
  warning: 'warn',
  info: 'debug',
  debug: 'debug',
}

/** Runs the job queue. However many servers do, each minute's `sweep` runs on one of them. */
export function startJobs(pool: pg.Pool, log: Log, tasks: { sweep: () => Promise<void> }): Promise<Runner> {
  return run({
    pgPool: pool,
    taskList: tasks,
    // A sweep that fails is not retried, since the next one does its work.
    crontab: '* * * * * sweep ?max=1&jobKey=sweep',
    noHandleSignals: true,
    logger: new Logger((scope) => (level, message) => log[LEVELS[level]]({ task: scope.taskIdentifier }, message)),
  })
}
