import { permitsHost, withoutPort } from '@/core/hosts'
import { readingsOfPath } from '@/core/paths'
import { type Action, type Conditions, isInForce, type RuleDraft } from '@/policy/rules/rule'
import { rises } from './policy'

type Given = Required<Conditions>
type Covers<Value> = (after: Value, before: Value) => boolean

const MINUTES_PER_DAY = 24 * 60

const equals = <Value>(after: Value, before: Value): boolean => after === before

function eachBy(covers: Covers<string>): Covers<string[]> {
  return (after, before) => before.every((value) => after.some((entry) => covers(entry, value)))
}

function minutesBetween(start: string, end: string): number {
  const minuteOf = (time: string): number => Number(time.slice(0, 2)) * 60 + Number(time.slice(3))
  return (minuteOf(end) - minuteOf(start) + MINUTES_PER_DAY) % MINUTES_PER_DAY
}

/** Whether a condition's new value is met by every payment that met its old one. */
const COVERS: { [Name in keyof Given]: Covers<Given[Name]> } = {
  hosts: eachBy((entry, host) => entry === host || permitsHost(entry, withoutPort(host))),
  pathPrefixes: (after, before) =>
    eachBy((start, path) => path.startsWith(start))(after.flatMap(readingsOfPath), before.flatMap(readingsOfPath)),
  minMicros: (after, before) => after <= before,
  maxMicros: (after, before) => after >= before,
  hoursUtc: (after, before) =>
    minutesBetween(after.from, before.from) + minutesBetween(before.from, before.to) <=
    minutesBetween(after.from, after.to),
  httpMethods: eachBy(equals),
  payTo: eachBy(equals),
  assets: eachBy(equals),
  members: eachBy(equals),
  methods: eachBy(equals),
  merchantCategories: eachBy(equals),
  merchantCountries: eachBy(equals),
  sellerListed: equals,
  firstPaymentToHost: equals,
  firstPaymentToPayee: equals,
}

function narrows<Name extends keyof Given>(name: Name, before: Partial<Given>, after: Partial<Given>): boolean {
  const was: Given[Name] | undefined = before[name]
  const is: Given[Name] | undefined = after[name]
  return is !== undefined && (was === undefined || !COVERS[name](is, was))
}

function weakens(before: Action, after: Action): boolean {
  if (after.action === 'deny') return false
  if (before.action !== 'limit' || after.action !== 'limit') return before.action !== after.action
  // A day lies within its week and its month, but a week can span two months.
  const countsLess =
    (after.window !== before.window && before.window !== 'day') || (after.per !== before.per && after.per !== 'total')
  return countsLess || rises(before.maxMicros, after.maxMicros) || rises(before.maxPayments, after.maxPayments)
}

/** Whether a payment that the rule would stop, now or later, might get further once it is edited or removed. */
export function loosensRule(before: RuleDraft, after: RuleDraft | undefined, now: Date): boolean {
  if (before.mode === 'observe' || before.then.action === 'warn' || !isInForce(before, now)) return false
  return (
    !after ||
    after.mode === 'observe' ||
    rises(after.expiresAt?.getTime(), before.expiresAt?.getTime()) ||
    weakens(before.then, after.then) ||
    (Object.keys(COVERS) as (keyof Given)[]).some((name) => narrows(name, before.when, after.when))
  )
}
