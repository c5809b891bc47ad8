import { expect, it, vi } from 'vitest'
import { serve } from '@/client/testing/serve'
import { printPhrase } from './gateway-wallets'
import { print } from './terminal'

vi.mock('./terminal')

it('prints the account path, and where to find its last index, before it has any wallet to list', async () => {
  const { origin } = await serve((_request, response) => response.destroy())
  vi.stubEnv('BUDGETBRAKE_URL', origin).stubEnv('BUDGETBRAKE_GATEWAY_KEY', `bb_gateway_${'0'.repeat(48)}`)
  vi.stubEnv('BUDGETBRAKE_GATEWAY_PHRASE', `${'test '.repeat(11)}junk`)
  await expect(printPhrase({})).rejects.toThrow('has not noted this phrase as saved')
  const comments = vi.mocked(print).mock.calls.join('').match(/^#.*/gm).join('\n')
  expect(comments).toMatch(/account path is m\/44'\/60'\/0'\/0\b[^]*dashboard shows/)
})
