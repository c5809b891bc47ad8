import type { Actor } from '@/core/audit'
import { fault, isFault } from '@/core/errors'
import type { LedgerTx } from '@/ledger/ledger'
import type { Precount } from '@/ledger/limits/count-limit'
import type { Holder, RuleDraft } from '@/policy/rules/rule'
import type { State } from '../state'

export interface Change {
  action: 'add' | 'change' | 'remove'
  /** Where in the file, with names in place of positions: `agents.scout.policy.dailyCapUsd`. */
  path: string
  from?: unknown
  to?: unknown
  loosens: boolean
  note?: string
}

/** What a step runs with. */
export interface Run {
  tx: LedgerTx
  actor: Actor
  precount?: Precount
  /** The last four digits of each card that Stripe has confirmed. */
  last4s: Map<string, string>
}

export interface Step {
  changes: Change[]
  run(run: Run): Promise<unknown>
  /** About how many small writes it is worth. One by default. */
  weight?: number
  /** The rules that it saves where there may be spend to sum. */
  rules?: (Holder & RuleDraft)[]
  /** What Stripe or Coinbase must confirm first. */
  newCard?: string
  cdpAccount?: string
}

/** What the parts of a plan share while they compare the file with the state. */
export interface Planning {
  state: State
  now: Date
  prune: boolean
  /** Of a team that exists or that the file adds. */
  teamId(name: string): string
  memberId(email: string): string
  add(step: Step): void
  /** For what the file leaves out. Without `prune` it is only reported. */
  remove(step: Step): void
  /** Notes why the file cannot be applied. */
  refuse(path: string, message: string): void
}

export function pathTo(parent: string, name: string): string {
  return /^[\w-]+$/.test(name) ? `${parent}.${name}` : `${parent}[${JSON.stringify(name)}]`
}

export function added(path: string, to: unknown, loosens: boolean): Change {
  return { action: 'add', path, to, loosens }
}

export function removed(path: string, from: unknown, loosens: boolean): Change {
  return { action: 'remove', path, from, loosens }
}

export function changed(path: string, from: unknown, to: unknown, loosens: boolean): Change {
  return { action: 'change', path, from: from ?? null, to: to ?? null, loosens }
}

export function byKey<Item>(items: Item[], keyOf: (item: Item) => string): Map<string, Item> {
  return new Map(items.map((item) => [keyOf(item), item]))
}

/** The items that the others lack. */
export function missingFrom<Key>(others: Key[], items: Key[]): Key[] {
  const present = new Set(others)
  return [...new Set(items)].filter((item) => !present.has(item))
}

/** An accent can be saved in two ways. Taken for a new name, the second would have its twin pruned. */
export function refuseTwins(
  planning: Planning,
  list: string,
  leftOut: { name: string }[],
  wanted: { name: string }[],
): void {
  const names = new Set(leftOut.map(({ name }) => name.normalize()))
  const message = 'looks like a name that exists, but its accents are encoded otherwise. Copy the name from an export'
  for (const { name } of wanted) if (names.has(name.normalize())) planning.refuse(pathTo(list, name), message)
}

/** Has an expected failure say which change it is about. */
export async function namingStep({ changes }: Step, work: () => Promise<unknown>): Promise<void> {
  try {
    await work()
  } catch (error) {
    throw isFault(error) ? fault(error.kind, error.code, `${changes[0]?.path}: ${error.message}`, error) : error
  }
}
