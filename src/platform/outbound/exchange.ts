import http from 'node:http'
import https from 'node:https'
import { TLSSocket } from 'node:tls'
import { fault } from '@/core/errors'

export interface OutboundRequest {
  url: URL
  method: 'GET' | 'POST'
  headers: Record<string, string>
  body?: string
  maxAnswerBytes: number
  /** Node's own limit, 16 KB, unless given. */
  maxHeaderBytes?: number
  /** The one deadline: over waiting for a turn, resolving, connecting and reading. */
  signal: AbortSignal
}

export interface OutboundAnswer {
  status: number
  headers: http.IncomingHttpHeaders
  /** Left out where it was larger than the limit. */
  body?: Buffer
}

/** One request and its answer. It follows no redirect, and may arrive twice: send only what is safe to repeat. */
export async function exchange(agent: http.Agent, request: OutboundRequest): Promise<OutboundAnswer> {
  const response = await open(agent, request)
  const head = { status: response.statusCode ?? 0, headers: response.headers }
  const chunks: Buffer[] = []
  let bytes = 0
  for await (const chunk of response as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > request.maxAnswerBytes) return head
    chunks.push(chunk)
  }
  return { ...head, body: Buffer.concat(chunks) }
}

function open(agent: http.Agent, request: OutboundRequest): Promise<http.IncomingMessage> {
  const { url, method, headers, body, signal, maxHeaderBytes: maxHeaderSize } = request
  return new Promise((resolve, reject) => {
    const transport = url.protocol === 'https:' ? https : http
    const sent = transport.request(url, {
      agent,
      method,
      signal,
      maxHeaderSize,
      headers: { 'user-agent': 'budgetbrake', ...headers },
    })
    let answered = false
    sent.on('response', (response) => {
      answered = true
      resolve(response)
    })
    sent.on('error', (error: NodeJS.ErrnoException) => {
      if (answered) return
      // The other side closed a kept-alive connection just as it was taken.
      if (sent.reusedSocket && error.code === 'ECONNRESET') return resolve(open(agent, request))
      const isDistrusted = sent.socket instanceof TLSSocket && Boolean(sent.socket.authorizationError)
      reject(isDistrusted ? fault('unavailable', 'certificate', `${url.host} has no valid certificate.`, error) : error)
    })
    sent.on('close', () => reject(new Error('The connection closed without an answer')))
    sent.end(body)
  })
}
