import type pg from 'pg'
import type { Database } from '@/platform/database'
import type { Log } from '@/platform/log'
import type { Settings } from '@/platform/settings'
import type { Ledger } from './ledger'

/** All the state of a process. */
export interface Services {
  settings: Settings
  log: Log
  /** The connections behind `db`. */
  pool: pg.Pool
  db: Database
  ledger: Ledger
  /** Makes a part when it is first asked for, and keeps it under its name. */
  once<Part>(name: string, make: () => Part): Part
  close(): Promise<void>
}

// Next bundles its own copy of our modules, and reaches the process's one `Services` through this symbol.
const SHARED = Symbol.for('budgetbrake.services')
const holder = globalThis as { [SHARED]?: Services }

export function shareServices(services: Services): void {
  holder[SHARED] = services
}

export function sharedServices(): Services {
  const services = holder[SHARED]
  if (!services) throw new Error('The app runs only inside its own server. Start it with `npm start` or `npm run dev`.')
  return services
}
