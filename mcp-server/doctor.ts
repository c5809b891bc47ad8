import type { Identity } from '@/client/agent-api'
import { closeClient, createClient } from '@/client/client'
import { isFailure } from '@/client/failure'
import { serverSettingsSchema } from '@/client/settings'
import { type Environment, readEnvironment } from '@/core/environment'
import { fault, isFault, messageOf } from '@/core/errors'
import { checkClock, checkNetworks, checkWallet, type Finding } from './doctor-checks'
import { openWallet } from './settings'

const CHECKS = ['server', 'key', 'wallet', 'network', 'balance', 'clock'] as const

export async function doctor(environment: Environment): Promise<void> {
  const findings = await examine(environment)
  for (const check of CHECKS) {
    const found = findings.filter((finding) => finding.check === check)
    if (found.length === 0) console.log(`skip  ${check.padEnd(8)} It depends on a check that failed.`)
    for (const { saw, mend } of found) {
      console.log(`${mend ? 'FAIL' : 'ok  '}  ${check.padEnd(8)} ${saw}${mend ? `\n${' '.repeat(15)}${mend}` : ''}`)
    }
  }
  if (findings.some(({ mend }) => mend)) throw fault('invalid', 'checks_failed', 'Mend what failed, and run it again.')
}

async function examine(environment: Environment): Promise<Finding[]> {
  let agent: Identity
  try {
    agent = await identify(environment)
  } catch (error) {
    return explainSilence(error)
  }
  const clock = checkClock(new Date(agent.now))
  return [
    { check: 'server', saw: 'It answers.' },
    agent.frozen
      ? { check: 'key', saw: `The agent ${agent.name} is frozen.`, mend: 'An admin can unfreeze it in the dashboard.' }
      : { check: 'key', saw: `It belongs to the agent ${agent.name}.` },
    checkWallet(agent, environment),
    ...(await checkNetworks(agent, environment)),
    clock,
  ]
}

async function identify(environment: Environment): Promise<Identity> {
  const { BUDGETBRAKE_URL: serverUrl, BUDGETBRAKE_AGENT_KEY: agentKey } = readEnvironment(
    serverSettingsSchema,
    environment,
  )
  const client = createClient({ serverUrl, agentKey, openWallet: () => openWallet(environment) })
  return client.api((api, options) => api.whoami.query(undefined, options)).finally(() => closeClient(client))
}

function explainSilence(error: unknown): Finding[] {
  if (!isFault(error)) throw error
  const saw = messageOf(error)
  if (isFailure(error) ? error.code === 'unauthorized' : !saw.includes('BUDGETBRAKE_URL')) {
    return [
      { check: 'key', saw, mend: "Set BUDGETBRAKE_AGENT_KEY to a new key from the agent's page of the dashboard." },
    ]
  }
  return [{ check: 'server', saw, mend: "Start the server, or set BUDGETBRAKE_URL to its dashboard's address." }]
}
