import { accessSync, constants, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { json, text } from 'node:stream/consumers'
import { z } from 'zod'
import { notPublic } from '@/client/failure'
import { describeNetworkError } from '@/client/send-request'
import { gatewayFolderOf, phraseFileOf } from '@/core/folders'
import { isLoopback } from '@/core/hosts'
import { forTerminal } from '@/core/terminal'
import { HttpClient } from '@/http/http-client'

// What a gateway tells an agent's `doctor`, and how `doctor` finds out whether the agent's account is kept from it.

export const GATEWAY_REPORT_PATH = '/doctor'
const TIMEOUT_MS = 15_000

const reportSchema = z.object({
  folder: z.string(),
  /** Tells the gateway's folder from one with the same path on another machine. */
  inode: z.number().optional(),
  /** Why the gateway cannot pay for this agent. */
  cannotSign: z.string().transform(forTerminal).optional(),
})
export type GatewayReport = z.infer<typeof reportSchema>

/** The report, or else why there is none. */
export async function askGateway(gatewayUrl: string, agentKey: string): Promise<GatewayReport | string> {
  const http = new HttpClient({ notPublic })
  const url = new URL(gatewayUrl + GATEWAY_REPORT_PATH)
  const request = { url, method: 'GET', headers: { authorization: `Bearer ${agentKey}` }, requirePublicAddress: false }
  try {
    const response = await http.send(request, AbortSignal.timeout(TIMEOUT_MS), !isLoopback(url))
    if (response.status !== 200)
      return `it answered ${response.status}, ${JSON.stringify((await text(response.chunks())).trim().slice(0, 200))}`
    const report = reportSchema.safeParse(await json(response.chunks()).catch(() => undefined))
    return report.data ?? 'something else answers at that address'
  } catch (error) {
    return describeNetworkError(error)
  } finally {
    http.close()
  }
}

/** The data folder that holds a gateway's own, if that is on this machine and within this account's reach. */
export function dataFolderHere({ folder, inode }: GatewayReport): string | undefined {
  try {
    return statSync(folder).ino === inode ? dirname(folder) : undefined
  } catch {
    return undefined
  }
}

/** The first secret part of a data folder that this account can read. Nothing is opened. */
export function findReadableSecret(dataFolder: string): string | undefined {
  const gatewayFolder = gatewayFolderOf(dataFolder)
  // Whoever can read the gateway's folder runs as the gateway, and so can also read a phrase in its environment.
  return [phraseFileOf(gatewayFolder), join(dataFolder, 'secret'), join(dataFolder, 'postgres'), gatewayFolder].find(
    canRead,
  )
}

function canRead(path: string): boolean {
  try {
    accessSync(path, constants.R_OK)
    return true
  } catch {
    return false
  }
}
