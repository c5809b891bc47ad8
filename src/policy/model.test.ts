import fc from 'fast-check'
import { expect, test } from 'vitest'
import { DENIAL_CODES, HOLD_CODES } from '@/core/reasons'
import { startOfWindow, WINDOWS } from '@/core/time'
import { catalogFacts, entryHostsOver } from './catalog'
import { decide } from './decide'
import type { Usage } from './decision'
import { bucketsOf } from './rules/buckets'
import { matcherFor } from './rules/matches'
import { LIMIT_GROUPS, RULE_SCOPES } from './rules/rule'
import { cases, CONDITIONS } from './testing/cases'
import { type Case, isUnder, judge, type Payment, type Verdict } from './testing/reference-model'

const CASES = fc.sample(cases, { seed: 1, numRuns: 10_000 })
const STRICTNESS = { allow: 0, hold: 1, deny: 2 }

/** The counters that the ledger would hold after these payments. */
function usageOf({ spend, history, policy, at: now }: Case): Usage {
  const tally = (since: Date, counts: (payment: Payment) => boolean) => {
    const counted = history.filter((past) => past.spend.money === spend.money && past.at >= since && counts(past))
    return {
      micros: counted.reduce((sum, past) => sum + past.spend.reserveMicros, 0n),
      count: counted.filter((past) => past.spend.isNewPayment).length,
    }
  }
  const isOwn = (past: Payment) => past.spend.agentId === spend.agentId
  const today = startOfWindow(now, 'day')
  const recent = tally(new Date(now.getTime() - (policy.velocity?.windowSeconds ?? 0) * 1000), isOwn)
  return {
    todayMicros: tally(today, isOwn).micros,
    recentMicros: recent.micros,
    recentPayments: recent.count,
    memberTodayMicros: tally(today, (past) => past.spend.memberId === spend.memberId).micros,
    under: (limit, bucket) =>
      tally(
        startOfWindow(now, limit.then.window),
        ({ spend, at }) => isUnder(limit, spend) && bucketsOf(limit, spend, matcherFor(spend, at)).includes(bucket),
      ),
  }
}

function decided(given: Case): Verdict {
  const { host } = given.spend
  const entries = given.sellers.filter((seller) => host && entryHostsOver(host).includes(seller.host))
  const spend = { ...given.spend, ...(host && catalogFacts(given.spend, entries)) }
  const decision = decide(spend, given, { ...given, usage: usageOf(given) }, given.at)
  const { outcome } = decision
  const rules = decision.hits.map(({ rule }) => rule.id).sort()
  if (outcome === 'deny') return { outcome, reasons: decision.denials.map(({ code }) => code).sort(), rules }
  if (outcome === 'allow') return { outcome, reasons: decision.lifted, rules }
  return { outcome, reasons: decision.holds, rules, mandateId: decision.mandateId }
}

test('decide() agrees with the reference model on the outcome, every reason and every rule', () => {
  for (const [index, given] of CASES.entries()) expect(decided(given), `case ${index}`).toEqual(judge(given))
})

test('adding a rule never allows more, and takes no reason for a denial away', () => {
  for (const given of CASES.filter(({ rules }) => rules.length > 0)) {
    const [before, after] = [decided({ ...given, rules: given.rules.slice(1) }), decided(given)]
    expect(STRICTNESS[after.outcome]).toBeGreaterThanOrEqual(STRICTNESS[before.outcome])
    if (before.outcome === 'deny') expect(after.reasons).toEqual(expect.arrayContaining(before.reasons))
  }
})

test('the order of the rules never matters', () => {
  for (const [seed, given] of CASES.entries()) {
    const [rules] = fc.sample(fc.shuffledSubarray([...given.rules], { minLength: given.rules.length }), {
      seed,
      numRuns: 1,
    })
    expect(decided({ ...given, rules })).toEqual(decided(given))
  }
})

test('rules that observe or warn change no outcome', () => {
  for (const given of CASES) {
    const rules = given.rules.filter(({ mode, then }) => mode === 'enforce' && then.action !== 'warn')
    const { outcome, reasons } = decided(given)
    expect(decided({ ...given, rules })).toMatchObject({ outcome, reasons })
  }
})

test('the cases often reach each outcome, reason and kind of rule', () => {
  const seen = new Map<string, number>()
  for (const given of CASES) {
    const { outcome, reasons, rules, mandateId } = judge(given)
    const withoutHistory = judge({ ...given, history: [] }).rules
    const traits = given.rules
      .filter(({ id }) => rules.includes(id))
      .flatMap(({ id, scope, mode, when, then, expiresAt }) => [
        ...[scope, mode, then.action, ...Object.keys(when), expiresAt && 'expiring'],
        ...(then.action === 'limit' && !withoutHistory.includes(id) ? [then.window, `per ${then.per}`] : []),
      ])
    for (const trait of [
      outcome,
      mandateId && 'covered',
      ...reasons.map((reason) => `${outcome} ${reason}`),
      ...traits,
    ]) {
      seen.set(trait, (seen.get(trait) ?? 0) + 1)
    }
  }
  const seenLessThan = (least: number, traits: string[]) => traits.filter((trait) => (seen.get(trait) ?? 0) < least)

  expect(seenLessThan(1000, ['allow', 'hold', 'deny'])).toEqual([])
  expect(
    seenLessThan(30, [
      ...DENIAL_CODES.map((code) => `deny ${code}`),
      ...HOLD_CODES.flatMap((code) => [`hold ${code}`, `allow ${code}`]),
      ...[...RULE_SCOPES, ...WINDOWS, ...Object.keys(CONDITIONS), ...LIMIT_GROUPS.map((per) => `per ${per}`)],
      ...['covered', 'enforce', 'observe', 'expiring', 'require_approval', 'warn', 'limit'],
    ]),
  ).toEqual([])
})
