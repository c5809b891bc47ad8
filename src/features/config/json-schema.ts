import { z } from 'zod'
import { configSchema } from './schema'

/** For editors, as `public/config.schema.json`. It checks keys, shapes and choices, and leaves spellings to `plan`. */
export function configJsonSchema(): z.core.JSONSchema.JSONSchema {
  const schema = z.toJSONSchema(configSchema, {
    io: 'input',
    target: 'draft-7',
    reused: 'ref',
    override({ jsonSchema }) {
      if (jsonSchema.type !== 'string' || jsonSchema.enum || jsonSchema.const) return
      // We read 0x… and 0742 as text where an editor sees numbers, and our patterns are for text with its case folded.
      Object.assign(jsonSchema, { type: ['string', 'number'], pattern: undefined, format: undefined })
    },
  })
  return { title: 'Budgetbrake config', ...schema }
}
