import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { onTestFinished } from 'vitest'
import type { TestServer } from '@/testing/factories'

/** Another server, which reaches the database through a relay that can stall or lose what passes through. */
export async function addRelayedReplica(server: TestServer) {
  const { environment } = server
  const direct = new URL(environment.DATABASE_URL)
  const sockets = new Set<Socket>()
  let backlog: (() => void)[] | undefined
  let losesCommit = false

  const relay = createServer((client) => {
    const database = connect(Number(direct.port), direct.hostname)
    let hasCommitted = false
    const pass = (to: Socket, bytes: Buffer) => (backlog ? backlog.push(() => to.write(bytes)) : to.write(bytes))
    client.on('data', (bytes) => {
      if (losesCommit && bytes.includes('COMMIT')) [losesCommit, hasCommitted] = [false, true]
      pass(database, bytes)
    })
    database.on('data', (bytes) => {
      if (!hasCommitted) pass(client, bytes)
      else if (bytes.includes('COMMIT')) client.destroy()
    })
    for (const [socket, other] of [
      [client, database],
      [database, client],
    ]) {
      sockets.add(
        socket
          .setNoDelay()
          .on('error', () => undefined)
          .on('close', () => other.destroy()),
      )
    }
  })
  await once(relay.listen(0, '127.0.0.1'), 'listening')
  const relayed = Object.assign(new URL(direct), { hostname: '127.0.0.1', port: (relay.address() as AddressInfo).port })
  environment.DATABASE_URL = relayed.href
  const replica = await server.addReplica().finally(() => (environment.DATABASE_URL = direct.href))

  function resume() {
    const waiting = backlog ?? []
    backlog = undefined
    for (const write of waiting) write()
  }
  onTestFinished(() => {
    relay.close()
    for (const socket of sockets) socket.destroy()
  })
  return { ...replica, resume, pause: () => (backlog = []), loseNextCommitReply: () => (losesCommit = true) }
}
