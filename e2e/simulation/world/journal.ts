import type { Report } from '../report'

/** What happened in a run: counts for the tables, and lines for whoever has to explain a failure. */
export class Journal {
  readonly report: Report
  /** When a part last did something for an agent, by the machine's monotonic clock. */
  activeAt = performance.now()
  private readonly begunAt = performance.now()

  constructor(seed: number) {
    this.report = { seed, seconds: 0, findings: [], faults: {}, outcomes: {}, payments: {}, bound: {}, log: [] }
  }

  note(text: string): void {
    this.report.seconds = (performance.now() - this.begunAt) / 1000
    this.report.log.push(`${this.report.seconds.toFixed(3)} ${text}`)
  }

  active(text: string): void {
    this.activeAt = performance.now()
    this.note(text)
  }

  count(table: 'faults' | 'outcomes' | 'payments' | 'bound', name: string, more = 1): void {
    this.report[table][name] = (this.report[table][name] ?? 0) + more
  }

  /** Called when a fault is injected, not when it is planned. */
  fault(name: string, detail = ''): void {
    this.count('faults', name)
    this.note(`FAULT ${name} ${detail}`)
  }

  fail(promise: string, message: string): void {
    this.report.findings.push({ promise, message })
    this.note(`FAILED ${promise}: ${message}`)
  }
}
