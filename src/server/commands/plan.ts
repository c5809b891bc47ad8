import { describePlan, toPlanJson } from '@/features/config/describe-plan'
import { parseConfig } from '@/features/config/parse-config'
import { planConfig } from '@/features/config/plan-config'
import { readConfigText } from '@/features/config/read-config-text'
import { withInstallation } from './installation'
import { findOrganization } from './organization'
import { print } from './print'

/** An error is 1, as for every command. */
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
