import { createInterface } from 'node:readline'
import { fault } from '@/core/errors'

const MAX_BYTES = 4096

/** A line of standard input, which a terminal does not show. An argument would stay in the shell's history. */
export async function readHidden(what: string): Promise<string> {
  const line = await (process.stdin.isTTY ? ask(what) : readPiped(what))
  if (line.trim() === '') throw fault('invalid', 'invalid_request', `Give the ${what} on standard input.`)
  return line
}

function ask(what: string): Promise<string> {
  // Without an output, nothing is echoed.
  const lines = createInterface({ input: process.stdin, terminal: true })
  process.stderr.write(`Type the ${what}: `)
  return new Promise<string>((resolve) => {
    lines.once('line', resolve).once('close', () => resolve(''))
  }).finally(() => {
    lines.close()
    process.stderr.write('\n')
  })
}

async function readPiped(what: string): Promise<string> {
  const refusal = fault('invalid', 'invalid_request', `Standard input must hold the ${what} alone, on one line.`)
  let bytes = Buffer.alloc(0)
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    bytes = Buffer.concat([bytes, chunk])
    if (bytes.length > MAX_BYTES) throw refusal
  }
  // The decoder drops a byte order mark.
  const line = new TextDecoder().decode(bytes).replace(/[\r\n]+$/, '')
  if (/[\r\n\0]/.test(line)) throw refusal
  return line
}
