import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { PrismaPg } from '@prisma/adapter-pg'
import { bindMigrationAwareSqlAdapterFactory } from '@prisma/driver-adapter-utils'
import * as bindings from '@prisma/schema-engine-wasm/schema_engine_bg'

/** The SQL that turns one Prisma schema, or nothing, into another. The engine wants a database, but changes none. */
export async function diffSchemas(from: string | undefined, to: string, databaseUrl: string): Promise<string> {
  await loadEngine()
  const adapter = bindMigrationAwareSqlAdapterFactory(
    new PrismaPg({ connectionString: databaseUrl }, { schema: 'public' }),
  )
  const engine = await bindings.SchemaEngine.new({ datamodels: [['schema.prisma', to]] }, () => undefined, adapter)
  const { stdout } = await engine.diff({
    from: from === undefined ? { tag: 'empty' } : asTarget(from),
    to: asTarget(to),
    script: true,
    exitCode: false,
    filters: { externalTables: [], externalEnums: [] },
  })
  return `${(stdout ?? '').trim()}\n`
}

function asTarget(content: string): bindings.DiffTarget {
  return { tag: 'schemaDatamodel', files: [{ path: 'schema.prisma', content }] }
}

// The package's own entry imports its .wasm file, which Node 20 cannot do.
async function loadEngine(): Promise<void> {
  const glue = createRequire(import.meta.url).resolve('@prisma/schema-engine-wasm/schema_engine_bg')
  const bytes = readFileSync(glue.replace(/\.js$/, '.wasm'))
  const imports = { './schema_engine_bg.js': bindings as unknown as WebAssembly.ModuleImports }
  const { instance } = await WebAssembly.instantiate(bytes, imports)
  const { __wbg_set_wasm } = bindings as unknown as { __wbg_set_wasm: (exports: WebAssembly.Exports) => void }
  __wbg_set_wasm(instance.exports)
}
