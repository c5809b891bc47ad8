import { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { expect, it } from 'vitest'
import { replaceBytes } from './chunks'

it('replaces a sequence however the stream is cut, and loses no other byte', async () => {
  const whole = Buffer.from('--x---xy a --xy--xy --x')
  for (let size = 1; size <= whole.length; size++) {
    const chunks = Array.from({ length: Math.ceil(whole.length / size) }, (_, at) =>
      whole.subarray(at * size, (at + 1) * size),
    )
    const replaced = replaceBytes(Readable.from(chunks), [[Buffer.from('--xy'), Buffer.from('#')]])
    expect(await text(replaced)).toBe('--x-# a ## --x')
  }
})
