import type { Socket } from 'node:net'
import pg from 'pg'
import { errorCode } from '@/core/errors'
import { MINUTE_MS, SECOND_MS } from '@/core/time'
import { Handshake } from './database-tls'
import { readDatabaseUrl } from './database-url'

// After a failover, a connection can stay open and never answer again. Postgres's own time limits cannot end that wait.

export interface ConnectionConfig extends pg.ClientConfig {
  connectionString: string
  /** Postgres settings for the session. They are set once it is open, since a pooler refuses or drops them before. */
  settings?: Record<string, string | number>
  /** How long a statement may go without a byte from Postgres. */
  silenceMs?: number
  /** Whether a statement may go on after `silenceMs`, for as long as Postgres says that it is running it. */
  allowsLongWork?: boolean
  onUnresponsive?: (error: Error) => void
}

/** The Postgres process behind a connection. The start time tells it from one with the same pid after a failover. */
interface Backend {
  pid: number
  startedAt: string | null
}

/** `unknown` means that the server has no spare connection to answer on, or waits for a standby that may be gone. */
type Activity = 'running' | 'not_running' | 'unknown'

const DEFAULTS = {
  connectionTimeoutMillis: 10 * SECOND_MS,
  keepAlive: true,
  keepAliveInitialDelayMillis: 10 * SECOND_MS,
  silenceMs: 10 * SECOND_MS,
  allowsLongWork: true,
}
/** Silence is counted in timer ticks, so that a pause of this process is not blamed on Postgres. */
const TICKS = 10
const LONGEST_UNKNOWN_MS = 10 * MINUTE_MS
const CLOSE_TIMEOUT_MS = 2 * SECOND_MS
/** The error code of a connection that has stopped answering. */
export const UNRESPONSIVE = 'database_mute'

const START_SESSION = `
  SELECT pg_backend_pid() AS pid,
    (SELECT extract(epoch FROM backend_start)::text FROM pg_stat_get_activity(pg_backend_pid())) AS "startedAt",
    (SELECT count(set_config(key, value, false)) FROM json_each_text($1)) AS settings`

const READ_ACTIVITY = `
  SELECT CASE WHEN state IS NULL OR state = 'disabled' OR wait_event = 'SyncRep' THEN 'unknown'
    WHEN state = 'active' AND wait_event_type IS DISTINCT FROM 'Client' THEN 'running' ELSE 'not_running' END AS activity
  FROM pg_stat_get_activity($1) WHERE coalesce(extract(epoch FROM backend_start)::text = $2, true)`

/** A connection that never waits for ever. If it stops answering, its statements fail and its pool drops it. */
export class Connection extends pg.Client {
  /** pg's own flag, which is false while a statement is in flight. */
  declare private readonly readyForQuery: boolean
  readonly #config: ConnectionConfig & typeof DEFAULTS
  /** The backend's pid, as reported when the connection opened. A pooler makes one up. */
  declare private readonly processID: number
  #backend: Backend | undefined

  constructor(config: ConnectionConfig) {
    const { plainUrl, tls } = readDatabaseUrl(config.connectionString)
    const options = { ...DEFAULTS, ...config, connectionString: plainUrl, ssl: false }
    const enableChannelBinding = tls.channel_binding !== 'disable' && tls.sslmode !== 'disable'
    const handshake = { connection: new Handshake(options, tls), enableChannelBinding }
    super({ ...options, sslnegotiation: 'postgres', ...handshake })
    this.#config = { ...DEFAULTS, ...config }
    // Without a listener, a lost connection would end the process. It also fails the statement in flight.
    this.on('error', () => undefined)
  }

  override connect(): Promise<pg.Client>
  override connect(callback: (error: Error) => void): void
  override connect(callback?: (error: Error) => void): Promise<pg.Client> | void {
    const opened = this.#open()
    if (!callback) return opened
    opened.then(() => (callback as () => void)(), callback)
  }

  override end(): Promise<void>
  override end(callback: (error: Error) => void): void
  override end(callback?: (error: Error) => void): Promise<void> | void {
    // pg waits for the server to close too, which an unresponsive server never does.
    const timer = setTimeout(() => this.connection.stream.destroy(), CLOSE_TIMEOUT_MS).unref()
    const ended = super.end().finally(() => clearTimeout(timer))
    if (!callback) return ended
    void ended.then(callback as () => void)
  }

  /** Whether this connection goes through a pooler, such as PgBouncer. */
  get isPooled(): boolean {
    return this.processID !== this.#backend?.pid
  }

  async #open(): Promise<this> {
    try {
      await super.connect()
      this.#watch()
      const { rows } = await this.query<Backend>(START_SESSION, [JSON.stringify(this.#config.settings ?? {})])
      this.#backend = rows[0]
      return this
    } catch (error) {
      this.connection.stream.destroy()
      throw error
    }
  }

  /** Watches for silence with one timer for the connection's life, so that statements pay nothing for it. */
  #watch(): void {
    const { silenceMs, allowsLongWork, onUnresponsive } = this.#config
    const socket = this.connection.stream as Socket
    let silence = { bytesRead: -1, ticks: 0, misses: 0, unknownMs: 0 }
    const isStillSilent = (): boolean => !this.readyForQuery && socket.bytesRead === silence.bytesRead

    const judge = async (): Promise<void> => {
      const judged = silence
      const backend = allowsLongWork ? this.#backend : undefined
      const activity = backend ? await this.#readActivity(backend) : 'not_running'
      if (judged !== silence || !isStillSilent() || socket.destroyed) return
      silence.misses = activity === 'not_running' ? silence.misses + 1 : 0
      silence.unknownMs = activity === 'unknown' ? silence.unknownMs + silenceMs : 0
      // A first miss may be a statement whose answer is still on its way, so check once more, sooner.
      silence.ticks = silence.misses > 0 ? TICKS / 2 : 0
      if (backend && silence.misses < 2 && silence.unknownMs < LONGEST_UNKNOWN_MS) return
      const error = Object.assign(new Error('The database has stopped answering on this connection.'), {
        code: UNRESPONSIVE,
      })
      socket.destroy(error)
      onUnresponsive?.(error)
    }

    const timer = setInterval(() => {
      if (!isStillSilent()) silence = { bytesRead: socket.bytesRead, ticks: 0, misses: 0, unknownMs: 0 }
      else if (++silence.ticks === TICKS) void judge()
    }, silenceMs / TICKS).unref()
    this.once('end', () => clearInterval(timer))
  }

  /** Asks whether the backend is still working, over a new connection, which reaches the current primary. */
  async #readActivity({ pid, startedAt }: Backend): Promise<Activity> {
    const { connectionString, silenceMs } = this.#config
    const limits = { connectionTimeoutMillis: silenceMs / 2, silenceMs: silenceMs / 2, allowsLongWork: false }
    const other = new Connection({ connectionString, ...limits })
    try {
      await other.connect()
      const { rows } = await other.query<{ activity: Activity }>(READ_ACTIVITY, [pid, startedAt])
      return rows[0]?.activity ?? 'not_running'
    } catch (error) {
      // A pooler that has no connection to spare lets a client in, and then keeps it waiting.
      return error instanceof pg.DatabaseError || errorCode(error) === UNRESPONSIVE ? 'unknown' : 'not_running'
    } finally {
      void other.end()
    }
  }
}

/**
 * Pings a connection that is held open but idle. If it stops answering, it emits `error`. Returns the function that
 * stops the pings.
 */
export function startHeartbeat(client: pg.ClientBase, everyMs = 5 * SECOND_MS): () => void {
  let isWaiting = false
  const timer = setInterval(() => {
    if (isWaiting) return
    isWaiting = true
    client.query('SELECT', () => (isWaiting = false))
  }, everyMs).unref()
  return () => clearInterval(timer)
}
