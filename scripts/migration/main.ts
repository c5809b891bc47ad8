import { execFileSync } from 'node:child_process'
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { program } from 'commander'
import { startPrivatePostgres } from '@/server/postgres/private-postgres'
import { diffSchemas } from './diff-schemas'
import { readSchema, SCHEMA } from './read-schema'

const MIGRATIONS = 'prisma/migrations'

await program
  .name('npm run migration --')
  .description(`Drafts a migration from the changes to ${SCHEMA} since the last commit of a migration.`)
  .argument('<name>', 'of the new migration, such as add-teams')
  .action(async (name: string) => {
    if (!/^[a-z0-9-]+$/.test(name)) return program.error('Name the migration in lower case, with hyphens.')
    const number = String(readdirSync(MIGRATIONS).length + 1).padStart(3, '0')
    const commit = git('log', '-1', '--format=%H', '--', MIGRATIONS).trim()
    const files = git('ls-tree', '-r', '--name-only', commit, SCHEMA).trim().split('\n')
    return draft(`${number}.do.${name}.sql`, git('show', ...files.map((file) => `${commit}:${file}`)))
  })
  .parseAsync()

async function draft(fileName: string, previousSchema: string): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'budgetbrake-draft-'))
  const postgres = await startPrivatePostgres(folder)
  try {
    const sql = await diffSchemas(previousSchema, readSchema(), postgres.url)
    writeFileSync(join(MIGRATIONS, fileName), sql)
    console.log(`Wrote ${MIGRATIONS}/${fileName}`)
  } finally {
    await postgres.stop()
    rmSync(folder, { recursive: true })
  }
}

function git(...options: string[]): string {
  return execFileSync('git', options, { encoding: 'utf8' })
}
