import { hash } from 'node:crypto'
import { constants, createReadStream, existsSync } from 'node:fs'
import { appendFile, lstat, mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { MB } from '@/core/limits'
import { DAY_MS, HOUR_MS } from '@/core/time'

/** Names one stored body. A store must treat keys that differ only in `owner` as different. */
export interface AnswerKey {
  /** The agent that asked for the answer. */
  owner: string
  id: string
  kind: 'paid' | 'free'
}

/** Holds the bodies of sellers' answers that are too long for memory, or binary. Many agents may share one store. */
export interface AnswerStore {
  /** Starts an empty body. Returns its path, if the agent can read that. */
  create(key: AnswerKey): Promise<string | undefined>
  /** Throws if the body has been deleted. */
  append(key: AnswerKey, bytes: Buffer): Promise<void>
  /** Streams the bytes from `start` up to, but not including, `end`. Throws if the body has been deleted. */
  read(key: AnswerKey, start: number, end: number): AsyncIterable<Buffer>
  has(key: AnswerKey): boolean
  /** Undefined if there is no such body. */
  size(key: AnswerKey): Promise<number | undefined>
  /** Never throws. */
  delete(key: AnswerKey): Promise<void>
  /** Deletes what is too old or does not fit, but never the body of `keep`. Never throws. */
  prune(keep?: AnswerKey): Promise<void>
  close(): void
}

export const DEFAULT_RESPONSES_MB = 200
const MAX_FILES = 1000
const MAX_AGE_MS = DAY_MS
/** The folder may hold the user's own files, so only files with a name of this form are ever deleted. */
const OUR_NAME = /^(?:paid|free)-[0-9a-f-]{36}\.body$/

/**
 * A store in a folder, limited in size and age, whose files only this user can read. Processes may share the folder.
 */
export class AnswerFiles implements AnswerStore {
  readonly folder: string
  readonly #isChosen: boolean
  readonly #maxBytes: number
  readonly #hourly = setInterval(() => void this.prune(), HOUR_MS).unref()
  /** A new private folder, used if the default folder turns out to belong to someone else. */
  #substitute?: string

  constructor(folder?: string, maxMb = DEFAULT_RESPONSES_MB) {
    this.#isChosen = folder !== undefined
    this.folder = resolve(folder ?? join(tmpdir(), `budgetbrake-responses-${process.getuid?.() ?? 'user'}`))
    this.#maxBytes = maxMb * MB
    void this.prune()
  }

  async create(key: AnswerKey): Promise<string> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 })
    if (!(await this.#isOurs())) this.#substitute ??= await mkdtemp(`${this.folder}-`)
    const path = this.#pathOf(key)
    await writeFile(path, '', { flag: 'wx', mode: 0o600 })
    return path
  }

  append(key: AnswerKey, bytes: Buffer): Promise<void> {
    // Without O_CREAT, a file that was pruned meanwhile is not made again.
    return appendFile(this.#pathOf(key), bytes, { flag: constants.O_WRONLY | constants.O_APPEND })
  }

  read(key: AnswerKey, start: number, end: number): AsyncIterable<Buffer> {
    return createReadStream(this.#pathOf(key), { start, end: end - 1 })
  }

  has(key: AnswerKey): boolean {
    return existsSync(this.#pathOf(key))
  }

  async size(key: AnswerKey): Promise<number | undefined> {
    return (await lstat(this.#pathOf(key)).catch(() => undefined))?.size
  }

  delete(key: AnswerKey): Promise<void> {
    return rm(this.#pathOf(key), { force: true }).catch(() => undefined)
  }

  /** When the folder is full, free answers go before paid ones, and the oldest go first. */
  async prune(keep?: AnswerKey): Promise<void> {
    const newest = keep && this.#pathOf(keep)
    const files = await this.#list().catch(() => [])
    const rank = ({ path, isPaid }: SavedFile): number => (path === newest ? 2 : Number(isPaid))
    files.sort((one, other) => rank(other) - rank(one) || other.savedAtMs - one.savedAtMs)
    let [bytes, count] = [0, 0]
    for (const file of files) {
      const fits = bytes + file.bytes <= this.#maxBytes && count < MAX_FILES
      if (file.path === newest || (fits && Date.now() - file.savedAtMs < MAX_AGE_MS)) {
        bytes += file.bytes
        count++
      } else await rm(file.path, { force: true }).catch(() => undefined)
    }
  }

  close(): void {
    clearInterval(this.#hourly)
  }

  /** The name is a hash of the owner and the id, laid out as a UUID, so one agent's keys never name another's file. */
  #pathOf({ owner, id, kind }: AnswerKey): string {
    const name = hash('sha256', JSON.stringify([owner, id])).replace(
      /(.{8})(.{4})(.{4})(.{4})(.{12}).*/,
      '$1-$2-$3-$4-$5',
    )
    return join(this.#substitute ?? this.folder, `${kind}-${name}.body`)
  }

  /** Another user could create the default folder first, and then swap the answers in it. */
  async #isOurs(): Promise<boolean> {
    if (this.#isChosen || !process.getuid) return true
    const found = await lstat(this.folder)
    return found.isDirectory() && found.uid === process.getuid() && (found.mode & 0o077) === 0
  }

  async #list(): Promise<SavedFile[]> {
    if (!this.#substitute && !(await this.#isOurs())) return []
    const folder = this.#substitute ?? this.folder
    const names = (await readdir(folder)).filter((name) => OUR_NAME.test(name))
    const found = names.map(async (name) => {
      const path = join(folder, name)
      const stats = await lstat(path).catch(() => undefined)
      return stats ? { path, isPaid: name.startsWith('paid'), bytes: stats.size, savedAtMs: stats.mtimeMs } : []
    })
    return (await Promise.all(found)).flat()
  }
}

interface SavedFile {
  path: string
  isPaid: boolean
  bytes: number
  savedAtMs: number
}
