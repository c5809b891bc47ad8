import { applyConfig, type ApplyOptions } from '@/features/config/apply-config'
import { describePlan, toPlanJson } from '@/features/config/describe-plan'
import { parseConfig } from '@/features/config/parse-config'
import { readConfigText } from '@/features/config/read-config-text'
import { withInstallation } from './installation'
import { findOrganization } from './organization'
import type { PlanCommandOptions } from './plan'
import { print } from './print'

export type ApplyCommandOptions = PlanCommandOptions & ApplyOptions

export async function apply(file: string, options: ApplyCommandOptions): Promise<void> {
  const config = parseConfig(await readConfigText(file), file)
  const done = await withInstallation(options, async (services) => {
    const { id } = await findOrganization(services.db, options.organization)
    return applyConfig(services, id, { type: 'operator' }, config, options)
  })
  await print(options.json ? toPlanJson(done) : describePlan(done, { applied: true }))
}
