import { mkdtempSync, writeFileSync } from 'node:fs'
import { availableParallelism, tmpdir } from 'node:os'
import { join } from 'node:path'
import { InvalidArgumentError, Option, program } from 'commander'
import { describeSeed, type Report, summarize } from './report'
import { simulate } from './simulate'

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1 to 999999999.')
  return Number(text)
}

const options = program
  .name('npm run simulate --')
  .option('--seeds <count>', 'how many seeds to run', wholeNumber, 200)
  .option('--from <seed>', 'the first seed', wholeNumber, 1)
  .addOption(
    new Option('--seed <seed>', 'run one seed, and keep its log').argParser(wholeNumber).conflicts(['seeds', 'from']),
  )
  .option('--lanes <count>', 'how many seeds run at once', wholeNumber, Math.ceil(availableParallelism() * 1.5))
  .option('--planted', 'plant faults in the ledger, and show that each is caught')
  .parse()
  .opts<{ seeds: number; from: number; seed?: number; lanes: number; planted?: boolean }>()

// Call `exit` on a signal, so that the exit handler removes the bundles. The lanes end with this process.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130))

let logs: string | undefined

function onReport(report: Report): void {
  console.log(describeSeed(report))
  if (report.findings.length === 0 && !options.seed) return
  logs ??= mkdtempSync(join(tmpdir(), 'budgetbrake-seeds-'))
  const file = join(logs, `${report.seed}.log`)
  writeFileSync(file, `${report.log.join('\n')}\n`)
  console.log(`  log: ${file}`)
}

if (options.planted) {
  process.exitCode = await (await import('./planted')).runPlanted()
} else {
  const seeds = options.seed
    ? [options.seed]
    : Array.from({ length: options.seeds }, (_, index) => options.from + index)
  const { text, hasPassed } = summarize(await simulate({ seeds, lanes: options.lanes, onReport }))
  console.log(`\n${text}`)
  process.exitCode = hasPassed ? 0 : 1
}
