import { randomBytes } from 'node:crypto'
import { readFileSync, statSync, writeFileSync } from 'node:fs'
import type { RequestListener } from 'node:http'
import { dirname, join } from 'node:path'
import { brotliCompressSync, gzipSync } from 'node:zlib'
import { expect, it } from 'vitest'
import { MAX_BODY_BYTES, MAX_INLINE_BODY_BYTES } from '@/core/limits'
import { temporaryFolder } from '@/testing/folder'
import { keepBody } from './body'
import { Connections } from './connections'
import { serve } from './testing/serve'

async function download(
  handle: RequestListener,
  { folder = join(temporaryFolder(), 'responses'), deadline = new AbortController().signal } = {},
) {
  const request = { url: await serve(handle), method: 'GET', headers: {}, requirePublicAddress: false } as const
  const response = await new Connections().send(request, deadline)
  return keepBody(response.chunks(), deadline, folder)
}

it('returns text of up to 100 KB as it is', async () => {
  const text = 'é'.repeat(MAX_INLINE_BODY_BYTES / 2)
  expect(await download((_, response) => response.end(text))).toEqual({ body: text })
})

it('saves longer text to a private file that the seller does not name, and shows how it starts', async () => {
  const text = '€'.repeat(MAX_INLINE_BODY_BYTES)
  const kept = await download((_, response) =>
    response.setHeader('content-disposition', 'attachment; filename=run.sh').end(text),
  )
  expect(kept).toEqual({
    body: text.slice(0, 2000),
    bodyFile: expect.stringMatching(/[\da-f-]{36}\.body$/),
    bodyBytes: text.length * 3,
  })
  expect(readFileSync(kept.bodyFile!, 'utf8')).toBe(text)
  expect(statSync(kept.bodyFile!).mode & 0o777).toBe(0o600)
  expect(statSync(dirname(kept.bodyFile!)).mode & 0o777).toBe(0o700)
})

it('saves a short binary body', async () => {
  const bytes = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff])
  const kept = await download((_, response) => response.end(bytes))
  expect(kept).toMatchObject({ body: bytes.toString('base64'), bodyEncoding: 'base64' })
  expect(readFileSync(kept.bodyFile!)).toEqual(bytes)
})

it.each([
  ['gzip', gzipSync],
  ['br', brotliCompressSync],
])('expands %s', async (encoding, compress) => {
  expect(
    await download((_, response) => response.setHeader('content-encoding', encoding).end(compress('hello'))),
  ).toEqual({ body: 'hello' })
})

it('stops a compressed body at 50 MB of its expanded size', async () => {
  const small = gzipSync(Buffer.alloc(MAX_BODY_BYTES + 1_000_000, 'a'))
  const kept = await download((_, response) => response.setHeader('content-encoding', 'gzip').end(small))
  expect(kept).toMatchObject({ bodyIncomplete: 'too_large', bodyBytes: MAX_BODY_BYTES })
  expect(statSync(kept.bodyFile!).size).toBe(MAX_BODY_BYTES)
})

it.each([10, 150_000, 3_000_000])('keeps all %s bytes that came of a body that breaks off', async (size) => {
  const bytes = Buffer.concat([Buffer.from([0]), randomBytes(size - 1)])
  const kept = await download((request, response) => {
    response.writeHead(200, { 'content-length': size + 1 }).write(bytes, () => request.socket.end())
  })
  expect(kept).toMatchObject({ bodyIncomplete: 'broke_off', bodyBytes: size })
  expect(readFileSync(kept.bodyFile!).equals(bytes)).toBe(true)
})

it('keeps what came before the deadline', async () => {
  const deadline = new AbortController()
  const request = {
    url: await serve((_, response) => response.write('so far')),
    method: 'GET',
    headers: {},
    requirePublicAddress: false,
  } as const
  const response = await new Connections().send(request, deadline.signal)
  async function* untilFirstChunk() {
    for await (const chunk of response.chunks()) {
      yield chunk
      deadline.abort()
    }
  }
  expect(await keepBody(untilFirstChunk(), deadline.signal, undefined)).toEqual({
    body: 'so far',
    bodyIncomplete: 'timed_out',
  })
})

it('returns as much as it may of a body that cannot be saved', async () => {
  const folder = join(temporaryFolder(), 'a-file')
  writeFileSync(folder, '')
  const kept = await download((_, response) => response.end('a'.repeat(500_000)), { folder })
  expect(kept).toEqual({ body: 'a'.repeat(MAX_INLINE_BODY_BYTES), bodyIncomplete: 'not_saved' })
})
