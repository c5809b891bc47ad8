import type { IncomingMessage, ServerResponse } from 'node:http'
import { sendText } from '@/platform/replies'
import type { Gateway } from '../gateway'

/** Answers `/pay/URL`. */
export async function handlePay(_gateway: Gateway, _request: IncomingMessage, response: ServerResponse): Promise<void> {
  sendText(response, 501, 'Not implemented')
}
