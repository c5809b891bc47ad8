import type { IncomingMessage, ServerResponse } from 'node:http'
import { sendText } from '@/platform/replies'
import type { Gateway } from '../gateway'

/** Answers `/mcp` and `/.well-known/`. */
export async function handleMcp(_gateway: Gateway, _request: IncomingMessage, response: ServerResponse): Promise<void> {
  sendText(response, 501, 'Not implemented')
}
