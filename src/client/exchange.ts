import type { HttpClient } from '@/http/http-client'
import type { HttpResponse } from '@/http/response'
import { redact } from './answer'
import type { Order } from './order'
import type { Quote, Scheme, Signed } from './schemes/scheme'
import { type AllowedRequest, sendToSeller } from './send-request'
import { withMeta } from './mcp/call'
import { type OnEvent, readMcpAnswer } from './mcp/read-answer'

/** Sends a request without a payment. An MCP server's demand for one comes back as a 402, marked `isDemand`. */
export async function sendUnpaid(
  http: HttpClient,
  order: Order,
  request: AllowedRequest,
  signal: AbortSignal,
): Promise<HttpResponse & { isDemand?: true }> {
  const call = request.body && order.mcpCall()
  const response = await sendToSeller(http, order.fetch, request, signal)
  return call?.id ? readMcpAnswer(response, false, order.relay?.onEvent) : response
}

/** Repeats the quote's request with the payment, which goes the way that the demand came: in a header, or in `_meta`. */
export async function sendPaid(
  http: HttpClient,
  { order, quote, scheme, signed }: { order: Order; quote: Quote; scheme: Scheme; signed: Signed },
  signal: AbortSignal,
): Promise<HttpResponse> {
  const { header, secrets } = signed
  const { relay } = order
  const call = quote.request.body && order.mcpCall()
  // Append to the header, which may be `Authorization` and already hold the agent's own login.
  const value = [quote.request.headers[header.name] ?? [], header.value].flat().join(', ')
  const payment =
    call && quote.isInMessage
      ? { body: withMeta(call, scheme.mcp.paymentKey, await scheme.mcp.toPayment(header.value)) }
      : { headers: { ...quote.request.headers, [header.name]: value } }
  relay?.onPayment()
  const response = await sendToSeller(http, order.fetch, { ...quote.request, ...payment }, signal)
  const onEvent: OnEvent | undefined =
    relay && ((bytes, head) => relay.onEvent(Buffer.from(redact(bytes.toString('latin1'), secrets), 'latin1'), head))
  return call?.id ? readMcpAnswer(response, true, onEvent) : response
}
