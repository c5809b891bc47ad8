import type { Counter } from '@/generated/prisma/client'
import type { Tally } from '@/policy/decision'
import type { CounterKey } from '../counters-for'

export function idOfCounter({ name, windowStart, bucket }: Omit<CounterKey, 'expiresAt'>): string {
  return `${name} ${windowStart.getTime()} ${bucket}`
}

/** The counters that a transaction has loaded, with its changes to them. */
export class CounterSet {
  readonly changed = new Set<Counter>()
  private readonly loaded = new Map<string, Counter>()

  constructor(private readonly organizationId: string) {}

  put({ name, windowStart, bucket, expiresAt }: CounterKey, tally: Tally): void {
    const counter = {
      organizationId: this.organizationId,
      name,
      windowStart,
      bucket,
      expiresAt: expiresAt ?? null,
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

  private find(key: CounterKey): Counter {
    const counter = this.loaded.get(idOfCounter(key))
    // Taking it for zero would give budget back.
    if (!counter) throw new Error(`Counter ${idOfCounter(key)} was not loaded`)
    return counter
  }
}
