import { OPERATOR, type TestServer } from '@/testing/factories'
import { applyConfig, type ApplyOptions } from '../apply-config'
import { exportConfig, type Format } from '../export-config'
import { parseConfig } from '../parse-config'
import { planConfig, readSnapshot } from '../plan-config'

/** The three commands for one organization, on a file given as text or as its content. */
export function commandsFor({ services }: TestServer, organizationId: string) {
  const read = (file: string | object) => parseConfig(typeof file === 'string' ? file : JSON.stringify(file), 'config')
  return {
    exported: async (format: Format = 'yaml') =>
      exportConfig(await readSnapshot(services, organizationId), { format, publicUrl: services.settings.publicUrl }),
    plan: (file: string | object, options?: ApplyOptions) => planConfig(services, organizationId, read(file), options),
    apply: (file: string | object, options?: ApplyOptions) =>
      applyConfig(services, organizationId, OPERATOR, read(file), options),
  }
}
