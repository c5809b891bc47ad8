import { randomUUID } from 'node:crypto'
import type { Settings } from '@/platform/settings'
import { listAccounts } from '@/rails/x402/cdp/accounts'
import type { CdpCredentials } from '@/rails/x402/cdp/connection'
import { type CdpProblem, isCdpFault } from '@/rails/x402/cdp/problems'
import { signTypedData } from '@/rails/x402/cdp/sign-typed-data'

export interface CdpCheck {
  apiKey: 'ok' | CdpProblem
  walletSecret: 'ok' | 'untested' | CdpProblem
}

/** It names no contract and no chain, so its signature is good for nothing. */
const HARMLESS = {
  domain: { name: 'Budgetbrake' },
  types: { ConnectionCheck: [{ name: 'purpose', type: 'string' }] },
  primaryType: 'ConnectionCheck',
  message: { purpose: 'Check the wallet secret' },
}

async function outcomeOf(call: Promise<unknown>): Promise<'ok' | CdpProblem> {
  try {
    await call
    return 'ok'
  } catch (error) {
    if (!isCdpFault(error)) throw error
    return error.code
  }
}

/** CDP looks at the wallet secret only when it signs, which takes the address of an account. */
export async function checkCredentials(
  settings: Settings,
  credentials: CdpCredentials,
  address?: string | null,
): Promise<CdpCheck> {
  const apiKey = await outcomeOf(listAccounts(settings, credentials))
  if (apiKey !== 'ok' || !address) return { apiKey, walletSecret: 'untested' }
  const request = { address, typedData: HARMLESS, idempotencyKey: randomUUID() }
  return { apiKey, walletSecret: await outcomeOf(signTypedData(settings, credentials, request)) }
}
