import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { agentRouter } from '@/api/agent-router'
import { parseConfig } from '@/features/config/parse-config'
import { ruleSchema } from '@/policy/rules/schema'
import { policySchema } from '@/rails/policy'
import { OTHER_PAY_TO } from '@/testing/challenges'
import { checkCommand } from './testing/check-command'
import { SNIPPETS, snippetsIn, SOURCES } from './testing/manual'
import { commandsIn } from './testing/shell'

// What can be checked without a server. e2e/manual.test.ts runs the rest.

const problemsIn = (shell: string, isProse = false) =>
  commandsIn(shell).flatMap((words) => checkCommand(words, isProse) ?? [])

test.each([
  ['budgetbrake exprot', 'unknown command'],
  ['PORT=1 node dist/cli.js serve --prot 1 # a comment', 'unknown option'],
  ['budgetbrake plan > out', 'missing required argument'],
  ['true && budgetbrake plans assign gold', 'invalid'],
  ['node budgetbrake-mcp.mjs wallet make', 'unknown command'],
  ['npm run dmeo', 'no script'],
  ['npm start -- --prot 1', 'unknown option'],
  ['npm start --port 1', 'after --'],
  ['npm run simulate -- --see 1', 'unknown option'],
])('%s is found wrong', (shell, problem) => {
  expect(problemsIn(shell)).toEqual([expect.stringContaining(problem)])
})

test('every command in the manual is a real one, with real options', () => {
  const problems = snippetsIn('sh', 'bash', 'inline')
    .filter(({ language, text }) => language !== 'inline' || /(^|\s)(budgetbrake|npm|npx|node)\b/.test(text))
    .flatMap(({ where, language, text }) => problemsIn(text, language === 'inline').map((why) => `${where}: ${why}`))
  expect(problems).toEqual([])
})

test('every setting that the manual names is one that the code has', () => {
  const settingsIn = (text: string) => text.match(/\bBUDGETBRAKE_\w*[A-Z]\b/g) ?? []
  const known = new Set(SOURCES.flatMap((path) => settingsIn(readFileSync(path, 'utf8'))))
  const unknown = SNIPPETS.flatMap(({ where, text }) =>
    settingsIn(text).flatMap((name) => (known.has(name) ? [] : `${where}: ${name}`)),
  )
  expect(unknown).toEqual([])
})

const SANDBOX_NAMES = {
  seller: '127.0.0.1:4021',
  sellerPayTo: OTHER_PAY_TO,
  mppSeller: '127.0.0.1:4022',
  mppSellerPayTo: OTHER_PAY_TO,
  mppPartner: OTHER_PAY_TO,
}

const inputOf = (procedure: string) => agentRouter._def.procedures[procedure]._def.inputs[0]

/** An example is known by a key that only its kind has. */
const SCHEMAS = {
  purpose: inputOf('requestMandate'),
  expiresInMinutes: inputOf('proposeRule'),
  then: ruleSchema,
  maxUsdPerTx: policySchema,
}

function readExample({ where, language, text }) {
  const value = language === 'json' ? JSON.parse(text) : parse(text)
  const kind = Object.keys(SCHEMAS).find((key) => key in value && !('spentTodayUsd' in value))
  if (kind) return SCHEMAS[kind].parse(value)
  // Other JSON is an answer, or another program's settings.
  const isConfig = language === 'yaml' || ['agents', 'teams', 'rules'].some((key) => value[key]?.[0]?.name)
  return isConfig ? parseConfig(text, where, SANDBOX_NAMES) : value
}

test.each(snippetsIn('yaml', 'json'))('the $language at $where is valid', (snippet) => {
  expect(() => readExample(snippet)).not.toThrow()
})
