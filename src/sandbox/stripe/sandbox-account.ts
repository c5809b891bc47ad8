import { existsSync } from 'node:fs'
import { readFile, writeFile } from 'node:fs/promises'
import type { StripeAccount } from './account'
import type { AccountData } from './objects'
import { startStripe, type StripeStandIn } from './stand-in'

/** What agents can refund. Amounts are in cents. */
const CHARGES = [
  { id: 'ch_sandbox_1', amount: 2500, customer: 'cus_sandbox_1' },
  { id: 'ch_sandbox_2', amount: 12_000, customer: 'cus_sandbox_2' },
  { id: 'ch_sandbox_guest', amount: 999, customer: null },
  { id: 'ch_sandbox_eur', amount: 4000, customer: 'cus_sandbox_1', currency: 'eur' },
]

export interface SandboxStripe {
  url: string
  account: StripeAccount
  clock: StripeStandIn['clock']
  /** Writes the account to its file. */
  save: () => Promise<void>
  stop: () => Promise<void>
}

/** The stand-in with one account, which a later start can go on with from `file`. */
export async function startSandboxStripe(file: string, { resumes }: { resumes: boolean }): Promise<SandboxStripe> {
  const data = resumes && existsSync(file) ? (JSON.parse(await readFile(file, 'utf8')) as AccountData) : undefined
  const standIn = await startStripe()
  const account = standIn.addAccount({ data })
  if (!data) {
    // One secret signs for both endpoints, so that a script needs only one.
    account.data.realTimeSecret = account.data.ordinarySecret
    for (const charge of CHARGES) account.addCharge(charge)
  }
  const save = (): Promise<void> => writeFile(file, JSON.stringify(account.data), { mode: 0o600 })
  return { url: standIn.url, account, clock: standIn.clock, save, stop: () => standIn.stop().then(save) }
}
