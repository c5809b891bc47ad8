// npm install standardwebhooks
// WEBHOOK_SECRET=whsec_... node decision-webhook.mjs
import { createServer } from 'node:http'
import { env, stdout } from 'node:process'
import { buffer } from 'node:stream/consumers'
import { Webhook } from 'standardwebhooks'

const webhook = new Webhook(env.WEBHOOK_SECRET)

function decide({ payment, context }) {
  if (payment.httpMethod === 'DELETE') return 'deny'
  if (Number(payment.amountUsd) >= 0.25 && !context.ticket) return 'hold'
  return 'allow'
}

const server = createServer(async (request, response) => {
  let event
  try {
    // The signature is over the bytes as they came, so verify before you parse.
    event = webhook.verify(await buffer(request), request.headers)
  } catch {
    return response.writeHead(401).end()
  }
  response.writeHead(200, { 'content-type': 'application/json' })
  response.end(JSON.stringify({ decision: decide(event.data) }))
})

server.listen(Number(env.PORT ?? 8787), '127.0.0.1', () => stdout.write(`http://127.0.0.1:${server.address().port}\n`))
