import { migrate as applyMigrations } from '@/platform/migrate'
import { chooseDataFolder } from '@/core/folders'
import { openPostgres } from '../data-folder'

export async function migrate(options: { data?: string }): Promise<void> {
  const postgres = await openPostgres(chooseDataFolder(options.data, process.env), process.env)
  const applied = await applyMigrations(postgres.url, console.log).finally(postgres.stop)
  console.log(applied.length > 0 ? `Applied: ${applied.join(', ')}` : 'The database is up to date.')
}
