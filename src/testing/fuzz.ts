import fc from 'fast-check'
import { test } from 'vitest'

const { FUZZ_RUNS, FUZZ_SEED } = process.env

/** A seeded property test, which `FUZZ_RUNS` makes longer and `FUZZ_SEED` makes different. */
export function fuzz<Input>(name: string, runs: number, inputs: fc.Arbitrary<Input>, check: (input: Input) => void) {
  const options = { seed: Number(FUZZ_SEED ?? 1), numRuns: Number(FUZZ_RUNS ?? runs) }
  test(name, FUZZ_RUNS ? { timeout: 0 } : {}, () => fc.assert(fc.property(inputs, check), options))
}

/** Spread evenly: fast-check's own bias would put most edits at the start. */
export const place = fc.noBias(fc.nat(1_000_000))

export const joined = (...parts: (string | fc.Arbitrary<string>)[]): fc.Arbitrary<string> =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''))

/** Text with a few stretches cut, doubled, or replaced by one of `pieces`. */
export function mutatedText(texts: fc.Arbitrary<string>, pieces: string[]): fc.Arbitrary<string> {
  const piece = fc.oneof(
    { arbitrary: fc.constantFrom(...pieces), weight: 6 },
    { arbitrary: fc.string({ unit: 'binary', maxLength: 2 }), weight: 1 },
    { arbitrary: fc.constantFrom('', undefined), weight: 2 },
  )
  const edits = fc.array(fc.tuple(place, fc.constantFrom(0, 0, 0, 1, 2, 7, 40), piece), { minLength: 1, maxLength: 3 })
  return fc.tuple(texts, edits).map(([original, chosen]) =>
    chosen.reduce((text, [where, length, put]) => {
      const at = where % (text.length + 1)
      return text.slice(0, at) + (put ?? text.slice(at, at + length).repeat(2)) + text.slice(at + length)
    }, original),
  )
}

type Holder = Record<string, unknown>

function slotsOf(value: unknown): [Holder, string][] {
  if (typeof value !== 'object' || value === null) return []
  return Object.entries(value).flatMap(([key, item]): [Holder, string][] => [[value as Holder, key], ...slotsOf(item)])
}

/** JSON with a few values dropped, replaced, copied from elsewhere, spliced into, or added under one of `keys`. */
export function mutatedJson(
  originals: fc.Arbitrary<unknown>,
  keys: string[],
  values: unknown[],
): fc.Arbitrary<unknown> {
  const edit = fc.record({
    kind: fc.constantFrom('drop', 'replace', 'copy', 'splice', 'add'),
    where: place,
    other: place,
    key: fc.constantFrom(...keys),
    value: fc.oneof({ arbitrary: fc.constantFrom(...values), weight: 4 }, fc.jsonValue({ maxDepth: 2 })),
  })
  const copyOf = (value: unknown) => JSON.parse(JSON.stringify(value ?? null))
  return fc.tuple(originals, fc.array(edit, { maxLength: 3, minLength: 1 })).map(([original, edits]) => {
    const json = copyOf(original)
    for (const { kind, where, other, key: newKey, value } of edits) {
      const slots = slotsOf(json)
      if (slots.length === 0) break
      const [[holder, key], [source, sourceKey]] = [slots[where % slots.length]!, slots[other % slots.length]!]
      const old = holder[key]
      if (kind === 'drop') delete holder[key]
      else if (kind === 'copy') holder[key] = copyOf(source[sourceKey])
      else if (kind === 'add') Object.defineProperty(holder, newKey, { value: copyOf(value), ...PLAIN })
      else if (kind === 'splice' && typeof old === 'string' && typeof value === 'string') {
        const at = other % (old.length + 1)
        holder[key] = old.slice(0, at) + value + old.slice(at)
      } else holder[key] = copyOf(value)
    }
    return copyOf(json)
  })
}

/** So that `__proto__` becomes a key like any other, as it does in parsed JSON. */
const PLAIN = { enumerable: true, writable: true, configurable: true }
