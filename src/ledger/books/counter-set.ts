import type { Counter } from '@/generated/prisma/client'
import type { Tally } from '@/policy/decision'
import type { CounterKey } from '../counters-for'

export function idOfCounter({ name, windowStart, bucket }: Omit<CounterKey, 'expiresAt'>): string {
  return `${name} ${windowStart.getTime()} ${bucket}`
}

type LoadedCounter = Counter & { storedMicros: bigint }

/** The counters that a transaction has loaded, with its changes to them. */
export class CounterSet {
  readonly changed = new Set<LoadedCounter>()
  private readonly loaded = new Map<string, LoadedCounter>()

  constructor(private readonly organizationId: string) {}

  put({ name, windowStart, bucket, expiresAt }: CounterKey, tally: Tally): void {
    const counter = {
      organizationId: this.organizationId,
      name,
      windowStart,
      bucket,
      expiresAt: expiresAt ?? null,
      storedMicros: tally.micros,
      ...tally,
    }
    this.loaded.set(idOfCounter(counter), counter)
  }

  read(key: CounterKey): Readonly<Tally> {
    return this.find(key)
  }

  raise(keys: CounterKey[], micros: bigint, count = 1): void {
    for (const key of keys) {
      const counter = this.find(key)
      counter.micros += micros
      counter.count += count
      this.changed.add(counter)
    }
  }

  lower(keys: CounterKey[], micros: bigint): void {
    this.raise(keys, -micros, -1)
  }

  /** What this transaction has added to some counters, less what it has taken from them. */
  changeIn(matches: (counter: Counter) => boolean): bigint {
    let micros = 0n
    for (const counter of this.changed) if (matches(counter)) micros += counter.micros - counter.storedMicros
    return micros
  }

  private find(key: CounterKey): LoadedCounter {
    const counter = this.loaded.get(idOfCounter(key))
    // Taking it for zero would give budget back.
    if (!counter) throw new Error(`Counter ${idOfCounter(key)} was not loaded`)
    return counter
  }
}
