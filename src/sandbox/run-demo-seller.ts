import { z } from 'zod'
import { payableAddressSchema } from '@/chains/addresses'
import type { Address } from '@/chains/networks'
import { httpUrlSchema } from '@/core/environment'
import { errorCode, fault, messageOf } from '@/core/errors'
import { describeIssues } from '@/core/schemas'
import { stopSignal, untilAborted } from '@/platform/process'
import { startSeller } from './seller'

const optionsSchema = z.object({ '--facilitator': httpUrlSchema, '--pay-to': payableAddressSchema })

/** Runs the sandbox's seller against the operator's facilitator, until the process is told to stop. */
export async function runDemoSeller(options: { facilitator: string; payTo: string; port: number }): Promise<void> {
  const parsed = optionsSchema.safeParse({ '--facilitator': options.facilitator, '--pay-to': options.payTo })
  if (!parsed.success) throw fault('invalid', 'invalid_option', describeIssues(parsed.error))
  const facilitatorUrl = parsed.data['--facilitator']
  const payTo = parsed.data['--pay-to'] as Address

  const seller = await startSeller({ facilitatorUrl, payTo, port: options.port }).catch((error: unknown) => {
    if (errorCode(error)) throw error
    const message = `${new URL(facilitatorUrl).origin} did not answer as an x402 facilitator: ${messageOf(error)}`
    throw fault('unavailable', 'facilitator_unavailable', message)
  })
  const stopping = stopSignal()
  console.log(`The demo seller is running at ${seller.url}, and is paid at ${payTo} in test USDC on Base Sepolia.`)
  console.log(`Allow the host ${seller.host} for an agent, then have it buy /weather (0.01) or /report (0.50).`)
  await untilAborted(stopping)
  await seller.stop()
}
