import type { z } from 'zod'
import { isJsonObject, parseJson } from '@/rails/paid-request/messages/json'

type Schema = z.core.JSONSchema._JSONSchema

const LEFT_OUT = /^\s*(?:null|undefined|None)?\s*$/

/**
 * Reads arguments as models and MCP clients really send them: a blank for one that is left out, an object or a number
 * as its text, one value for a list. What it cannot read stays as it is, for the tool's schema to refuse.
 */
export function tidyArguments(given: unknown, schema: Schema | undefined): unknown {
  if (typeof schema !== 'object') return given
  const types = [schema, ...(schema.anyOf ?? [])].flatMap(({ type }) => type ?? [])
  // Where text is allowed, text is meant: a body that looks like JSON is sent letter for letter.
  if (types.includes('string')) return types.length === 1 && isScalar(given) ? String(given) : given
  const value = typeof given === 'string' ? (parseJson(given.replace(/^(?:True|False)$/, toLowerCase)) ?? given) : given
  if (schema.type === 'array') {
    const items = Array.isArray(value) ? value : [given]
    return items.map((item) => tidyArguments(item, schema.items as Schema | undefined))
  }
  if (schema.type !== 'object') return types.length > 0 ? value : given
  const fields = Array.isArray(value) && value.length === 0 ? {} : value
  if (!isJsonObject(fields)) return given
  const { properties, additionalProperties, required = [] } = schema
  const kept = Object.entries(fields).flatMap(([name, field]) => {
    if (field === null) return []
    const tidied = tidyArguments(field, properties?.[name] ?? additionalProperties)
    const isOptional = properties !== undefined && Object.hasOwn(properties, name) && !required.includes(name)
    return isOptional && isBlank(name, field) ? [] : [[name, tidied]]
  })
  return Object.fromEntries(kept)
}

function isBlank(name: string, given: unknown): boolean {
  // A body can well be "null". An empty list of filters could mean any or none, so it is not blank either.
  if (name === 'body') return given === ''
  return typeof given === 'string' && LEFT_OUT.test(given)
}

function isScalar(value: unknown): boolean {
  return typeof value === 'number' || typeof value === 'boolean'
}

function toLowerCase(text: string): string {
  return text.toLowerCase()
}
