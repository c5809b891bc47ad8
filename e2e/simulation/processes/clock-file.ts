import { openSync, readSync, writeSync } from 'node:fs'

/** How far each clock is ahead of the machine's. */
export interface Offsets {
  /** The sum of the jumps so far, which monotonic clocks follow. */
  jumpedMs: number
  ledgerMs: number
  clientMs: number
}

/** The offsets are shared through a file, so that all servers see a change at once, as with Postgres's one clock. */
export function openClockFile(path: string, flags: 'r' | 'w+'): { read(): Offsets; write(offsets: Offsets): void } {
  const file = openSync(path, flags)
  const values = new Float64Array(3)
  return {
    read() {
      readSync(file, values, 0, values.byteLength, 0)
      const [jumpedMs = 0, ledgerMs = 0, clientMs = 0] = values
      return { jumpedMs, ledgerMs, clientMs }
    },
    write({ jumpedMs, ledgerMs, clientMs }) {
      values.set([jumpedMs, ledgerMs, clientMs])
      writeSync(file, values, 0, values.byteLength, 0)
    },
  }
}
