import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

/** The package's folder, whether this code runs from src, from dist or in Next's bundle. */
export function packageRoot(): string {
  // Look for the migrations and not for package.json, since Next writes a package.json into .next.
  for (let folder = dirname(fileURLToPath(import.meta.url)); folder !== dirname(folder); folder = dirname(folder)) {
    if (existsSync(join(/* turbopackIgnore: true */ folder, 'prisma', 'migrations'))) return folder
  }
  throw new Error('This copy of Budgetbrake is incomplete: it has no prisma/migrations folder.')
}
