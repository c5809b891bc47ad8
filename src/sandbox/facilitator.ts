import { x402Facilitator } from '@x402/core/facilitator'
import type { PaymentPayload, PaymentRequirements } from '@x402/core/types'
import type { FacilitatorEvmSigner } from '@x402/evm'
import { registerExactEvmScheme } from '@x402/evm/exact/facilitator'
import { Hono } from 'hono'
import type { VerifyTypedDataActionParameters } from 'viem'
import { messageOf } from '@/core/errors'
import { type ChainClient, connectChain, NETWORK } from './chain-client'
import { type Listening, serveApp } from './listen'

interface FacilitatorRequest {
  paymentPayload: PaymentPayload
  paymentRequirements: PaymentRequirements
}

async function createSigner({ client, fundedAccount }: ChainClient): Promise<FacilitatorEvmSigner> {
  const account = await fundedAccount()
  return {
    getAddresses: () => [account.address],
    getCode: (args) => client.getCode(args),
    readContract: (args) => client.readContract(args),
    verifyTypedData: (args) => client.verifyTypedData(args as VerifyTypedDataActionParameters),
    writeContract: (args) => client.writeContract({ ...args, account }),
    sendTransaction: (args) => client.sendTransaction({ ...args, account }),
    waitForTransactionReceipt: (args) => client.waitForTransactionReceipt({ ...args, checkReplacement: false }),
  }
}

/** The official x402 facilitator, for both versions of the protocol. */
export async function startFacilitator({ rpcUrl }: { rpcUrl: string }): Promise<Listening> {
  const signer = await createSigner(connectChain(rpcUrl))
  const facilitator = registerExactEvmScheme(new x402Facilitator(), { signer, networks: NETWORK.id })
  let lastSettlement: Promise<unknown> = Promise.resolve()

  const app = new Hono()
  app.get('/supported', (c) => c.json(facilitator.getSupported()))
  app.post('/verify', async (c) => {
    const { paymentPayload, paymentRequirements } = await c.req.json<FacilitatorRequest>()
    return c.json(await facilitator.verify(paymentPayload, paymentRequirements))
  })
  app.post('/settle', async (c) => {
    const { paymentPayload, paymentRequirements } = await c.req.json<FacilitatorRequest>()
    // One at a time, or their account nonces collide.
    const settlement = lastSettlement.then(() => facilitator.settle(paymentPayload, paymentRequirements))
    lastSettlement = settlement.catch(() => undefined)
    return c.json(await settlement)
  })
  app.onError((error, c) => c.json({ error: messageOf(error) }, 500))
  return serveApp(app)
}
