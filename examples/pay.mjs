// Usage: BUDGETBRAKE_AGENT_KEY=bb_agent_… BUDGETBRAKE_WALLET_KEY=0x… node pay.mjs <url>
//
// A program written for @x402/fetch. The two lines that changed stand below their old forms.
import { privateKeyToAccount } from 'viem/accounts'
// import { wrapFetchWithPayment, x402Client } from '@x402/fetch'
import { BudgetbrakeClient, wrapFetchWithPayment } from 'budgetbrake/client'

const account = privateKeyToAccount(process.env.BUDGETBRAKE_WALLET_KEY)
// const client = new x402Client().register('eip155:*', new ExactEvmScheme(account))
const client = new BudgetbrakeClient({ account })
const fetchWithPayment = wrapFetchWithPayment(fetch, client)

try {
  const response = await fetchWithPayment(process.argv[2])
  for await (const chunk of response.body ?? []) process.stdout.write(chunk)
  if (!response.ok) process.exitCode = 1
} catch (error) {
  console.error(`${error.code}: ${error.message}`)
  process.exitCode = 1
}
