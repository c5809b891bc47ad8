import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { useTestServer } from '@/testing/books'
import { addAgent } from '@/testing/factories'
import { temporaryFolder } from '@/testing/folder'
import { run } from './testing/command'

const server = useTestServer()
const ADDRESS = `0x${'1'.repeat(40)}`

test("export, plan and apply work on a file, and plan's exit status tells what it found", async () => {
  const agent = await addAgent(server)
  const exported = (await run(['export'], server.environment)).stdout
  const runOn = (text: string, ...args: string[]) => {
    const file = join(temporaryFolder(), 'budgetbrake.yaml')
    writeFileSync(file, text)
    return run([...args, file], server.environment)
  }
  const withCap = (cap: string) => exported.replace('dailyCapUsd: "5.00"', `dailyCapUsd: ${cap}`)

  // As an editor on Windows saves it, and with numbers for its strings.
  const retyped = `\uFEFF${exported.replaceAll('"', '').replaceAll('\n', '\r\n')}`
  expect(await runOn(retyped, 'plan', '--prune')).toMatchObject({ code: 0, stdout: 'No changes.\n' })
  expect(await runOn(withCap('1,000'), 'plan')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('dailyCapUsd'),
  })
  const looser = await runOn(withCap('50'), 'plan')
  expect(looser.code).toBe(3)
  expect(looser.stdout).toMatch(/^LOOSENS ~ agents\..*\.policy\.dailyCapUsd: "5.00" -> "50.00"\n/)

  const tighter = withCap('0').replace('blockedPayees: []', `blockedPayees: [${ADDRESS}]`)
  const planned = await runOn(tighter, 'plan', '--json')
  expect(planned.code).toBe(2)
  expect(JSON.parse(planned.stdout)).toMatchObject({ loosens: false, changes: [{ to: ADDRESS }, { to: '0.00' }] })
  expect((await agent.authorize()).decision).toBe('allow')

  expect(await runOn(tighter, 'apply')).toMatchObject({ code: 0, stdout: expect.stringContaining('Applied 2 changes') })
  expect((await agent.authorize()).reasons).toEqual(['daily_cap_exceeded'])
})
