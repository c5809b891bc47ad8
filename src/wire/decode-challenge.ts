import { MAX_CHALLENGE_BYTES } from '@/core/limits'
import { CHALLENGE_HEADER, type HttpHeaders } from './headers'
import { decodeHeader, parseJson } from './json'
import { challengeTooLarge } from './read-challenge'

/** The JSON of a 402 response: its header's, or its body's where it has no such header. Undefined if it is not JSON. */
export async function decodeChallenge(headers: HttpHeaders, openBody: () => AsyncIterable<Buffer>): Promise<unknown> {
  const header = headers[CHALLENGE_HEADER]
  if (header) {
    if (Buffer.byteLength(header, 'base64') > MAX_CHALLENGE_BYTES) throw challengeTooLarge()
    return decodeHeader(header)
  }
  const chunks: Buffer[] = []
  let bytes = 0
  for await (const chunk of openBody()) {
    bytes += chunk.length
    if (bytes > MAX_CHALLENGE_BYTES) throw challengeTooLarge()
    chunks.push(chunk)
  }
  return parseJson(new TextDecoder().decode(Buffer.concat(chunks)))
}
