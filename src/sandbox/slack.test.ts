import { expect, onTestFinished, test } from 'vitest'
import { startSlack } from './slack'

test('the Slack stand-in refuses what Slack would, and lists the rest', async () => {
  const slack = await startSlack()
  onTestFinished(slack.stop)
  async function post(payload, path = '/services/T1/B1/secret') {
    const response = await fetch(slack.url + path, { method: 'POST', body: JSON.stringify(payload) })
    return `${response.status} ${await response.text()}`
  }
  const header = (length) => ({ type: 'header', text: { type: 'plain_text', text: 'a'.repeat(length) } })

  expect(await post({ blocks: [header(150)] })).toBe('200 ok')
  expect(await post({ blocks: [header(151)] })).toBe('400 invalid_blocks')
  expect(await post({ blocks: Array(51).fill(header(1)) })).toBe('400 invalid_blocks')
  expect(await post({})).toBe('400 no_text')
  expect(await post('text')).toBe('400 invalid_payload')
  expect(await post({ text: 'a' }, '/services/other')).toBe('404 no_service')
  expect(await (await fetch(slack.messagesUrl)).json()).toHaveLength(1)
  expect(await Promise.all(Array.from({ length: 45 }, () => post({ text: 'a' })))).toContain('429 rate_limited')
})
