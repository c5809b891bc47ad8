import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import type { Environment } from './environment'

/** Where this user's applications keep their data, by the system's convention. */
export function userFolder(name: string): string {
  const usual = process.platform === 'darwin' ? 'Library/Application Support' : '.local/share'
  return join(process.env.XDG_DATA_HOME || join(homedir(), usual), name)
}

export function chooseDataFolder(option: string | undefined, environment: Environment): string {
  return resolve(option || environment.BUDGETBRAKE_DATA?.trim() || userFolder('budgetbrake'))
}

/** The part of a data folder that a gateway uses. */
export const gatewayFolderOf = (dataFolder: string): string => join(dataFolder, 'gateway')
export const phraseFileOf = (gatewayFolder: string): string => join(gatewayFolder, 'phrase')
