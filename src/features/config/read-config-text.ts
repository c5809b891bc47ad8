import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { fault, messageOf } from '@/core/errors'
import { MAX_CONFIG_BYTES } from '@/core/limits'

export async function readConfigText(path: string): Promise<string> {
  // One byte past the limit and no more, since a pipe has no size to ask for.
  const bytes = await buffer(createReadStream(path, { end: MAX_CONFIG_BYTES })).catch((cause: unknown) => {
    throw fault('invalid', 'invalid_config', `Cannot read the config file ${path}: ${messageOf(cause)}`, cause)
  })
  if (bytes.length > MAX_CONFIG_BYTES) {
    throw fault('invalid', 'invalid_config', `${path} is larger than 5 MB, the limit for a config file.`)
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch (cause) {
    throw fault('invalid', 'invalid_config', `${path} is not UTF-8 text. Save it as UTF-8.`, cause)
  }
}
