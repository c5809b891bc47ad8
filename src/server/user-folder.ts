import { homedir } from 'node:os'
import { join } from 'node:path'

/** Where this user's applications keep their data, by the system's convention. */
export function userFolder(name: string): string {
  const usual = process.platform === 'darwin' ? 'Library/Application Support' : '.local/share'
  return join(process.env.XDG_DATA_HOME || join(homedir(), usual), name)
}
