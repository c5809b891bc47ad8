import { Hono } from 'hono'
import { BASE_SEPOLIA } from '@/chains/networks'
import { serveApp } from '@/sandbox/listen'
import { startSeller } from '@/sandbox/seller'
import { PAY_TO } from '@/testing/challenges'

// The official seller, with a facilitator that agrees at once. A chain's delays would hide what the buyer adds.
const facilitator = await serveApp(
  new Hono()
    .get('/supported', (c) =>
      c.json({ kinds: [{ x402Version: 2, scheme: 'exact', network: BASE_SEPOLIA }], extensions: [], signers: {} }),
    )
    .post('/verify', (c) => c.json({ isValid: true }))
    .post('/settle', (c) => c.json({ success: true, transaction: `0x${'1'.repeat(64)}`, network: BASE_SEPOLIA })),
)
console.log(`Running at ${(await startSeller({ facilitatorUrl: facilitator.url, payTo: PAY_TO })).url}`)
