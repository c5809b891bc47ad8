import { z } from 'zod'
import { type Stage, waitFor } from './actor'

const messagesSchema = z.array(z.object({ payload: z.looseObject({ text: z.string() }) }))

/** Waits for the message about an approval, and tells what the Slack stand-in has received. */
export async function tellOfSlack(stage: Stage, approvalId: string): Promise<void> {
  const { messagesUrl } = stage.info.slack
  const { headline, count } = await waitFor(stage, 'The message to Slack', async () => {
    const response = await fetch(messagesUrl, { signal: stage.stopping })
    const messages = messagesSchema.parse(await response.json())
    const message = messages.find(({ payload }) => JSON.stringify(payload).includes(approvalId))
    return message && { headline: message.payload.text, count: messages.length }
  })
  stage.say(`   The sandbox's Slack was told: "${headline}"\n   Its ${count} messages are at ${messagesUrl}`)
}
