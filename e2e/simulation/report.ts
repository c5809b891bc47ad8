export type Counts = Record<string, number>

/** What one seed did, and what was wrong afterwards. */
export interface Report {
  seed: number
  seconds: number
  /** The auditor's, and the harness's own: `crashed`, `unexpected_answer`, `answer_lost`, `verify` and `harness`. */
  findings: { promise: string; message: string }[]
  /** How often each fault was injected. */
  faults: Counts
  /** How each purchase ended for its agent, by rail. */
  outcomes: Counts
  /** The ledger's payments, by method and status. */
  payments: Counts
  /** Denials, by the cap that caused them. */
  bound: Counts
  log: string[]
}

const FEWEST_SETTLED = 8
const FEWEST_FAULTS = 10

const total = (counts: Counts, pattern = /./): number =>
  Object.entries(counts).reduce((sum, [name, count]) => sum + (pattern.test(name) ? count : 0), 0)

/** The reasons, if any, why this seed exercised too little for its pass to mean much. */
function weaknessesOf({ payments, bound, faults }: Report): string[] {
  return [
    ...(total(payments, /: settled$/) < FEWEST_SETTLED ? ['little was paid'] : []),
    ...(total(bound) === 0 ? ['no cap bound'] : []),
    ...(total(faults) < FEWEST_FAULTS ? ['few faults struck'] : []),
  ]
}

export function describeSeed(report: Report): string {
  const { seed, seconds, findings, payments, bound, faults } = report
  const weaknesses = weaknessesOf(report)
  const verdict = findings.length > 0 ? 'FAILED' : weaknesses.length > 0 ? `weak (${weaknesses.join(', ')})` : 'ok'
  const figures = `${total(payments, /: settled$/)} of ${total(payments)} payments settled, ${total(bound)} denials by a cap, ${total(faults)} faults, ${seconds.toFixed(1)} s`
  const lines = findings.map(({ promise, message }) => `  ${promise}: ${message}`)
  return [`seed ${seed}: ${verdict}, ${figures}`, ...lines].join('\n')
}

function table(title: string, ofEachSeed: Counts[]): string {
  const names = [...new Set(ofEachSeed.flatMap(Object.keys))].sort((one, other) => one.localeCompare(other, 'en'))
  const row = (name: string, ...figures: unknown[]): string =>
    name.padEnd(56) + figures.map((figure) => String(figure).padStart(8)).join('')
  const rows = names.map((name) => {
    const counts = ofEachSeed.flatMap((ofSeed) => ofSeed[name] ?? [])
    return row(
      `  ${name}`,
      counts.reduce((sum, count) => sum + count),
      counts.length,
    )
  })
  return [row(title, 'times', 'seeds'), ...rows].join('\n')
}

export function summarize(reports: Report[]): { text: string; hasPassed: boolean } {
  const failed = reports.filter(({ findings }) => findings.length > 0).map(({ seed }) => seed)
  const weak = reports.filter((report) => !failed.includes(report.seed) && weaknessesOf(report).length > 0).length
  const isVacuous = weak * 2 > reports.length
  const titles = {
    faults: 'Faults injected',
    outcomes: 'Purchases, as their agents saw them',
    payments: 'Payments in the ledger',
    bound: 'Denials by a cap',
  }
  const tables = Object.entries(titles).map(([part, title]) =>
    table(
      title,
      reports.map((report) => report[part as keyof typeof titles]),
    ),
  )
  const verdict =
    `Seeds: ${reports.length}. Passed: ${reports.length - failed.length - weak}. Weak: ${weak}. Failed: ${failed.length}.` +
    (failed.length > 0 ? ` Run one again with --seed: ${failed.join(', ')}.` : '') +
    (isVacuous ? ' Most seeds were weak, so this run proves little.' : '')
  return { text: [...tables, verdict].join('\n\n'), hasPassed: failed.length === 0 && !isVacuous }
}
