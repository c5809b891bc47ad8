import type { AnyTRPCProcedure } from '@trpc/server'
import { describe, expect, it } from 'vitest'
import { z } from 'zod'
import { agentRouter } from './agent-router'
import { appRouter } from './app-router'

/** These ignore unknown fields, so that a newer client can pay through an older server. */
const LENIENT = ['checkHost', 'authorize', 'diagnose', 'renewLease', 'reportReceipt']

function isStrict(schema: z.core.JSONSchema.JSONSchema): boolean {
  const variants = schema.anyOf ?? schema.oneOf
  return variants ? variants.every(isStrict) : schema.type === 'null' || schema.additionalProperties === false
}

describe.each([
  ['agent', agentRouter],
  ['dashboard', appRouter],
])('each procedure of the %s API', (_name, router) => {
  const procedures = Object.entries(router._def.procedures as unknown as Record<string, AnyTRPCProcedure>)

  it('has an input schema that refuses unknown fields', () => {
    const isChecked = (path: string, inputs: unknown[]) =>
      inputs.length === 1 &&
      (LENIENT.includes(path) ||
        isStrict(z.toJSONSchema(inputs[0] as z.ZodType, { io: 'input', unrepresentable: 'any' })))
    expect(procedures.length).toBeGreaterThan(10)
    expect(procedures.filter(([path, { _def }]) => !isChecked(path, _def.inputs)).map(([path]) => path)).toEqual([])
  })

  it('has an output schema that JSON Schema can express', () => {
    for (const [path, { _def }] of procedures) {
      const { output } = _def as { output?: z.ZodType }
      expect(output, path).toBeInstanceOf(z.ZodType)
      expect(() => z.toJSONSchema(output!), path).not.toThrow()
    }
  })
})
