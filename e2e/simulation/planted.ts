import type { Plugin } from 'esbuild'
import type { Finding } from './auditor/run'
import { PLANTED_FAULTS, pluginFor } from './planted-faults'
import type { Report } from './report'
import { simulate } from './simulate'

/** A seed does not fix how processes interleave, so each planted fault gets several seeds in which to show. */
const SEEDS = [1, 2, 3, 4, 5]

async function findingsOf(seed: number, plugins: Plugin[] = []): Promise<Report['findings']> {
  const reports = await simulate({ seeds: [seed], lanes: 1, plugins })
  const findings = reports.flatMap((report) => report.findings)
  // Print harness errors, or a fault that stops the server from starting would look like one the auditor missed.
  for (const { promise, message } of findings)
    if (promise === 'harness') console.error(`Seed ${seed} broke off: ${message}`)
  return findings
}

/** Runs the simulation on each planted fault in turn. Gives the exit status, which is 0 if it caught them all. */
export async function runPlanted(): Promise<number> {
  const plugins = await Promise.all(PLANTED_FAULTS.map(pluginFor))
  const cleanSeeds = new Set<number>()

  async function catchOut(plugin: Plugin, broken: Finding['promise']): Promise<string | undefined> {
    for (const seed of SEEDS) {
      const finding = (await findingsOf(seed, [plugin])).find(({ promise }) => promise === broken)
      if (!finding) continue
      const [anyway] = cleanSeeds.has(seed) ? [] : await findingsOf(seed)
      if (anyway) throw new Error(`Seed ${seed} fails with nothing planted: ${anyway.message}`)
      cleanSeeds.add(seed)
      return `seed ${seed}, ${broken}: ${finding.message}`
    }
    return undefined
  }

  let missed = 0
  for (const [index, { name, breaks }] of PLANTED_FAULTS.entries()) {
    const caught = await catchOut(plugins[index]!, breaks)
    if (!caught) missed++
    console.log(
      `${caught ? 'caught' : 'MISSED'}  ${name}\n        ${caught ?? `no ${breaks} in seeds ${SEEDS.join(', ')}`}`,
    )
  }
  console.log(`${PLANTED_FAULTS.length - missed} of ${PLANTED_FAULTS.length} planted faults were caught.`)
  return missed > 0 ? 1 : 0
}
