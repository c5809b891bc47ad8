import { join } from 'node:path'
import { type CdpStandIn, startCdp } from '@/sandbox/cdp/stand-in'
import { startStripe, type StripeStandIn } from '@/sandbox/stripe/stand-in'
import type { BackendCommands } from '../processes/backend'
import type { ClientCommands } from '../processes/client'
import { openClockFile } from '../processes/clock-file'
import { Pool } from './pool'
import { type Postgres, startPostgres } from './postgres'

/** A lane runs seeds one after another, and reuses one Postgres and its pools of processes for them. */
export interface Lane {
  postgres: Postgres
  stripe: StripeStandIn
  cdp: CdpStandIn
  clock: ReturnType<typeof openClockFile>
  backends: Pool<BackendCommands>
  clients: Pool<ClientCommands>
  stop(): Promise<void>
}

/** `programs` is the folder of the bundles, and `folder` is the lane's own. */
export async function startLane(programs: string, folder: string): Promise<Lane> {
  const [postgres, stripe, cdp] = await Promise.all([startPostgres(folder), startStripe(), startCdp()])
  const clockFile = join(folder, 'clock')
  const clock = openClockFile(clockFile, 'w+')
  const backends = new Pool<BackendCommands>(join(programs, 'backend.mjs'), clockFile)
  const clients = new Pool<ClientCommands>(join(programs, 'client.mjs'), clockFile)
  const stop = async (): Promise<void> =>
    void (await Promise.all([backends, clients, postgres, stripe, cdp].map((part) => part.stop())))
  return { postgres, stripe, cdp, clock, backends, clients, stop }
}
