import { afterAll, beforeAll } from 'vitest'
import { setWallet } from '@/features/agents/set-wallet'
import { connectCdp } from '@/features/cdp/connect-cdp'
import { addAccount } from '@/sandbox/cdp/project'
import { type CdpStandIn, startCdp } from '@/sandbox/cdp/stand-in'
import { addAgent, type AgentOptions, OPERATOR, type TestServer } from './factories'

/** A stand-in for a file's tests, and for a server of `useTestServer`, which is pointed at it. */
export function useCdp(server: TestServer): CdpStandIn {
  const standIn = {} as CdpStandIn
  beforeAll(async () => {
    Object.assign(standIn, await startCdp())
    server.services.settings.cdpOrigin = server.environment.BUDGETBRAKE_CDP_URL = standIn.url
  })
  afterAll(() => standIn.stop())
  return standIn
}

/** An agent as `addAgent` makes it, whose wallet is in a new CDP project that its organization is connected to. */
export async function addCdpAgent(
  server: Pick<TestServer, 'services' | 'url'>,
  standIn: CdpStandIn,
  options: AgentOptions = {},
) {
  const agent = await addAgent(server, options)
  const project = standIn.addProject()
  const address = addAccount(project, agent.walletKey)
  await agent.change(async (tx) => {
    await connectCdp(tx, server.services.settings, OPERATOR, project.credentials)
    await setWallet(tx, OPERATOR, { id: agent.id, address, mode: 'cdp' })
  })
  return { agent, project }
}
