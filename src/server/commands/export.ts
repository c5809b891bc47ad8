import { MAX_CONFIG_BYTES } from '@/core/limits'
import { exportConfig } from '@/features/config/export-config'
import { readSnapshot } from '@/features/config/plan-config'
import { withInstallation } from './installation'
import { findOrganization } from './organization'
import { print } from './print'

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
