import { MAX_CONFIG_BYTES } from '@/core/limits'
import { applyConfig, type ApplyOptions } from '@/features/config/apply-config'
import { describePlan, toPlanJson } from '@/features/config/describe-plan'
import { exportConfig } from '@/features/config/export-config'
import { parseConfig, readConfigText } from '@/features/config/parse-config'
import { planConfig, readSnapshot } from '@/features/config/plan-config'
import { findOrganization, withInstallation } from './installation'
import { print } from './terminal'

export interface ExportOptions {
  data?: string
  organization?: string
  json?: boolean
}

export async function exportOrganization(options: ExportOptions): Promise<void> {
  const text = await withInstallation(options, async (services) => {
    const { id } = await findOrganization(services.db, options.organization)
    const format = options.json ? 'json' : 'yaml'
    return exportConfig(await readSnapshot(services, id), { format, publicUrl: services.settings.publicUrl })
  })
  await print(text)
  if (Buffer.byteLength(text) > MAX_CONFIG_BYTES)
    console.error('budgetbrake: This is larger than 5 MB, the limit for a config file. Split it before plan or apply.')
}

/** The exit statuses of `plan`. An error exits with 1, as in every command. */
const EXIT_STATUS = { same: 0, changes: 2, loosens: 3 }

export interface PlanCommandOptions {
  data?: string
  organization?: string
  prune?: boolean
  json?: boolean
}

export async function plan(file: string, options: PlanCommandOptions): Promise<void> {
  const config = parseConfig(await readConfigText(file), file)
  const found = await withInstallation(options, async (services) => {
    const { id } = await findOrganization(services.db, options.organization)
    return planConfig(services, id, config, { prune: options.prune })
  })
  await print(options.json ? toPlanJson(found) : describePlan(found, { applied: false }))
  const loosens = found.changes.some((change) => change.loosens)
  process.exitCode = EXIT_STATUS[found.changes.length === 0 ? 'same' : loosens ? 'loosens' : 'changes']
}

export type ApplyCommandOptions = PlanCommandOptions & ApplyOptions

export async function apply(file: string, options: ApplyCommandOptions): Promise<void> {
  const config = parseConfig(await readConfigText(file), file)
  const done = await withInstallation(options, async (services) => {
    const { id } = await findOrganization(services.db, options.organization)
    return applyConfig(services, id, { type: 'operator' }, config, options)
  })
  await print(options.json ? toPlanJson(done) : describePlan(done, { applied: true }))
}
