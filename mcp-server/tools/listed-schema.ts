import { isDeepStrictEqual } from 'node:util'
import type { StandardSchemaWithJSON } from '@modelcontextprotocol/server'
import { z } from 'zod'
import { wholeNumberSchema } from '@/core/schemas'
import { isJsonObject } from '@/rails/paid-request/messages/json'

/** Every byte of the list of tools is in each of the agent's prompts, so what tells a model nothing is left out. */
function trim({
  zodSchema,
  jsonSchema,
}: {
  zodSchema: z.core.$ZodType
  jsonSchema: z.core.JSONSchema.BaseSchema
}): void {
  if (zodSchema === wholeNumberSchema.in) Object.assign(jsonSchema, { anyOf: undefined, type: 'number' })
  // A model would copy a default of [] for a list that must have a value or be left out.
  if (isDeepStrictEqual(jsonSchema.default, []) || isDeepStrictEqual(jsonSchema.default, {})) delete jsonSchema.default
  delete jsonSchema.minItems
  delete jsonSchema.maxItems
  delete jsonSchema.propertyNames
  delete jsonSchema.maxLength
  delete jsonSchema.minLength
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum
}

export function listSchema(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...listed } = z.toJSONSchema(schema, { io: 'input', override: trim })
  return JSON.parse(JSON.stringify(listed), (_key, node: unknown) =>
    isJsonObject(node) ? simplifyText(node) : node,
  ) as z.core.JSONSchema.BaseSchema
}

/** Lists a choice between kinds of text as plain text. A pattern stays only on a field that describes itself. */
function simplifyText(node: z.core.JSONSchema.BaseSchema): z.core.JSONSchema.BaseSchema {
  const { anyOf, ...others } = node
  if (anyOf?.every(({ type }) => type === 'string' || type === 'null')) return { type: 'string', ...others }
  return node.description ? node : { ...node, pattern: undefined }
}

/** Lists the schema but lets everything through: the SDK would refuse bad arguments in prose, not in our JSON. */
export function toUnchecked(listed: z.core.JSONSchema.BaseSchema): StandardSchemaWithJSON<unknown, object> {
  const jsonSchema = { input: () => listed, output: () => listed }
  return {
    '~standard': { version: 1, vendor: 'budgetbrake', jsonSchema, validate: (value) => ({ value: value ?? {} }) },
  }
}

/** The API's fields with descriptions written for a model. A field that the API gains is a type error until it has one. */
export function reworded<Shape extends Record<string, z.ZodType>>(
  shape: Shape,
  descriptions: Record<keyof Shape, string | undefined>,
): Shape {
  const fields = Object.entries(descriptions).map(([name, description]) => [name, shape[name]?.meta({ description })])
  return Object.fromEntries(fields) as Shape
}
