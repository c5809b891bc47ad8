import { type Document, isNode, isScalar, LineCounter, type Node, parseDocument, visit } from 'yaml'
import { z } from 'zod'
import { type Fault, fault, messageOf } from '@/core/errors'
import { type Config, configSchema } from './schema'

/** What each `$name` in a value stands for. */
export type Variables = Record<string, string>

interface Problem {
  offset?: number
  message: string
}

const MAX_PROBLEMS_SHOWN = 10
const MAX_USES_OF_AN_ANCHOR = 1000

/** Programs write 0.00005 as `5e-05`. Moves the point in the text, which no float could round. */
function withoutExponent(number: string): string {
  const [, whole, fraction = '', exponent] = /^(\d+)(?:\.(\d*))?e([+-]?\d{1,3})$/i.exec(number) ?? []
  if (whole === undefined) return number
  const point = whole.length + Number(exponent)
  const digits = ('0'.repeat(Math.max(-point, 0)) + whole + fraction).padEnd(point, '0')
  return `${digits.slice(0, Math.max(point, 0)) || '0'}.${digits.slice(Math.max(point, 0))}`
}

/** Keeps each number as it was written: a float would round an amount, and turn 0x… into something else. */
function prepareValues(document: Document, variables: Variables): Problem[] {
  const problems: Problem[] = []
  const report = (node: Node, message: string): number => problems.push({ offset: node.range?.[0], message })
  const substitutes = new Map(Object.entries(variables))
  const anchors = new Set<string | undefined>()

  visit(document, {
    Alias(_, alias) {
      if (!anchors.has(alias.source)) report(alias, `*${alias.source} names no anchor. Put a wildcard host in quotes`)
    },
    Seq(_, list) {
      anchors.add(list.anchor)
    },
    Map(_, map) {
      anchors.add(map.anchor)
      const keys = new Set<unknown>()
      for (const { key, value } of map.items) {
        if (!isScalar(key)) continue
        if (keys.has(key.value)) report(key, `${key.source} is given twice`)
        keys.add(key.value)
        const isAmount = /usd/i.test(key.source ?? '') && isScalar(value) && typeof value.value === 'number'
        if (isAmount) value.value = withoutExponent(value.source ?? '')
      }
    },
    Scalar(_, scalar) {
      anchors.add(scalar.anchor)
      if (typeof scalar.value === 'number') scalar.value = scalar.source
      else if (typeof scalar.value === 'string') {
        scalar.value = scalar.value.replace(/\$(\w+)/g, (written, name: string) => substitutes.get(name) ?? written)
      }
    },
  })
  return problems
}

/** Causes of a syntax error that the parser's own message does not name. */
const SLIPS: [RegExp, string][] = [
  [/\u00A0/, 'has a no-break space. Type an ordinary space in its place'],
  [/^```/m, 'is a Markdown fence. Delete it, and the one that closes it'],
  [/^[ \t]*\/\//m, 'is a // comment. Begin a comment with #'],
]

function findSlips(text: string): Problem[] {
  return SLIPS.map(([pattern, message]) => ({ offset: text.search(pattern), message })).filter(
    ({ offset }) => offset >= 0,
  )
}

/** Where the value at `path` starts, or else the nearest thing that holds it. */
function offsetOf(document: Document, path: PropertyKey[]): number | undefined {
  if (path.length === 0) return undefined
  const node = document.getIn(path, true)
  return isNode(node) ? node.range?.[0] : offsetOf(document, path.slice(0, -1))
}

function describeIssue(document: Document, issue: z.core.$ZodIssue): Problem[] {
  const at = (path: PropertyKey[], message: string): Problem => ({
    offset: offsetOf(document, path),
    message: path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message,
  })
  if (issue.code !== 'unrecognized_keys') return [at(issue.path, issue.message)]
  return issue.keys.slice(0, MAX_PROBLEMS_SHOWN).map((key) => at([...issue.path, key], 'is not a known key'))
}

function explainMissingValue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input !== undefined && issue.input !== null) return undefined
  return issue.path?.length ? 'needs a value' : 'it is empty'
}

/** Reads a config in YAML or JSON. `source` names it in the error. */
export function parseConfig(text: string, source: string, variables: Variables = {}): Config {
  const lineCounter = new LineCounter()
  const invalid = (problems: Problem[]): Fault => {
    const shown = problems
      .slice(0, MAX_PROBLEMS_SHOWN)
      .map(({ offset, message }) =>
        offset === undefined ? message : `line ${lineCounter.linePos(offset).line}: ${message}`,
      )
    return fault('invalid', 'invalid_config', [`${source} is not a valid config:`, ...shown].join('\n  '))
  }

  // The library's own check for repeated keys takes quadratic time.
  const options = { lineCounter, merge: true, uniqueKeys: false, prettyErrors: false, logLevel: 'error' } as const
  const lines = text.replace(/\r\n?/g, '\n')
  // Whatever version the file declares: YAML 1.1 would read Norway's NO as false, and a date as an object.
  const document = parseDocument(lines, { ...options, schema: 'core' })
  const syntaxError = document.errors[0] ?? document.warnings[0]
  if (syntaxError) throw invalid([{ offset: syntaxError.pos[0], message: syntaxError.message }, ...findSlips(lines)])

  const problems = prepareValues(document, variables)
  if (problems.length > 0) throw invalid(problems)

  let values: unknown
  try {
    values = document.toJS({ maxAliasCount: MAX_USES_OF_AN_ANCHOR })
  } catch (error) {
    throw invalid([{ message: messageOf(error) }])
  }
  const parsed = configSchema.safeParse(values, { error: explainMissingValue })
  if (parsed.success) return parsed.data
  throw invalid(parsed.error.issues.slice(0, MAX_PROBLEMS_SHOWN).flatMap((issue) => describeIssue(document, issue)))
}
