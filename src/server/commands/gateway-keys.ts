import { chooseDataFolder, gatewayFolderOf } from '@/core/folders'
import { forTerminal } from '@/core/terminal'
import { forgetAccount } from '@/features/gateways/account'
import { createGatewayKey, type GatewayKeyView, listGatewayKeys, revokeGatewayKey } from '@/features/gateways/keys'
import { keyFileOf } from '../../../gateway/settings'
import { saveGatewayKey } from '../supervise-gateway'
import { withInstallation } from './installation'
import { print } from './terminal'

// The operator's commands on what the database holds about gateways.

export interface KeysOptions {
  data?: string
  save?: boolean
  json?: boolean
}

export async function create(name: string, options: KeysOptions): Promise<void> {
  if (options.save) {
    const dataFolder = chooseDataFolder(options.data, process.env)
    await withInstallation(options, (services) => saveGatewayKey(services, dataFolder, name))
    return print(`A live gateway key is in ${keyFileOf(gatewayFolderOf(dataFolder))}.\n`)
  }
  const { id, key } = await withInstallation(options, (services) => createGatewayKey(services, { name }))
  await print(`${key}\n`)
  console.error(`This is the key ${id}, and it is not shown again. Give it to the gateway as BUDGETBRAKE_GATEWAY_KEY.`)
}

export async function list(options: KeysOptions): Promise<void> {
  const keys = await withInstallation(options, listGatewayKeys)
  if (options.json) return print(`${forTerminal(JSON.stringify(keys, null, 2))}\n`)
  await print(`${keys.map((key) => `${nameOf(key)}: ${stateOf(key)}`).join('\n') || 'There is no gateway key.'}\n`)
}

export async function revoke(typed: string, options: KeysOptions): Promise<void> {
  const key = await withInstallation(options, (services) => revokeGatewayKey(services, { id: typed.trim() }))
  await print(`Revoked: ${nameOf(key)}\n`)
}

/** Lets the next gateway make a new phrase, as long as no real money can depend on the old one. */
export async function forgetPhrase(options: KeysOptions): Promise<void> {
  await withInstallation(options, forgetAccount)
  await print("The phrase is forgotten. The next gateway's phrase takes its place, and one that has none makes one.\n")
}

function nameOf({ id, name, lastCharacters }: GatewayKeyView): string {
  return `${id} ${forTerminal(JSON.stringify(name))} (…${lastCharacters})`
}

function stateOf({ revokedAt, lastSeenAt, url, phraseMatches }: GatewayKeyView): string {
  if (revokedAt) return `revoked at ${revokedAt}`
  if (!lastSeenAt) return 'never used'
  return `last seen at ${lastSeenAt} as ${forTerminal(url ?? '')}${phraseMatches ? '' : ', with the wrong phrase'}`
}
