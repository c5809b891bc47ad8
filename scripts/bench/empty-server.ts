import { initTRPC } from '@trpc/server'
import { createHTTPServer } from '@trpc/server/adapters/standalone'
import type { AddressInfo } from 'node:net'

// The baseline: tRPC on node:http, taking the same input as `authorize` and doing nothing with it.
const trpc = initTRPC.create()
const router = trpc.router({
  authorize: trpc.procedure.input((input) => input).mutation(() => ({ decision: 'allow' })),
})
const server = createHTTPServer({ router, basePath: '/api/agent/' }).listen(0, '127.0.0.1', () => {
  console.log(`Running at http://127.0.0.1:${(server.address() as AddressInfo).port}`)
})
