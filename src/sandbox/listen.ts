import { getRequestListener } from '@hono/node-server'
import type { Hono } from 'hono'
import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { MAX_CHALLENGE_BYTES } from '@/core/limits'

export interface Listening {
  url: string
  /** With its port, as a policy names it. */
  host: string
  port: number
  stop: () => Promise<void>
}

/** Registers how to stop a part that has started. */
export type Defer = (stop: () => Promise<void>) => void

/** Serves on loopback, by default on a free port. */
export async function listen(listener: RequestListener, wantedPort = 0): Promise<Listening> {
  // A payment header echoes the challenge's extensions, in base64.
  const server = createServer({ maxHeaderSize: 2 * MAX_CHALLENGE_BYTES }, listener).listen(wantedPort, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  const host = `127.0.0.1:${port}`
  const stop = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve())
      server.closeAllConnections()
    })
  return { url: `http://${host}`, host, port, stop }
}

export function serveApp(app: Hono, port?: number): Promise<Listening> {
  // By default the adapter replaces the global Request and Response, which the product in this process uses too.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false })
  return listen((request, response) => void listener(request, response), port)
}
