import type {
  CallToolResult,
  McpServer,
  ServerContext,
  StandardSchemaWithJSON,
  ToolAnnotations,
} from '@modelcontextprotocol/server'
import type { z } from 'zod'
import type { Client } from '@/client/client'
import { failure, isFailure } from '@/client/failure'
import { describeIssues } from '@/core/schemas'
import { SECOND_MS } from '@/core/time'
import { NEXT_STEPS } from '../next-steps'

interface Tool<Schema extends z.ZodType> {
  name: string
  description: string
  input: Schema
  annotations: ToolAnnotations
  run: (client: Client, input: z.output<Schema>, signal: AbortSignal) => Promise<object>
}

export type RegisterTool = (server: McpServer, client: Client) => void

export const READ_ONLY: ToolAnnotations = { readOnlyHint: true, openWorldHint: false }

const PROGRESS_SECONDS = 2

export function defineTool<Schema extends z.ZodType>({ name, input, run, ...listing }: Tool<Schema>): RegisterTool {
  return (server, client) =>
    void server.registerTool(name, { ...listing, inputSchema: unchecked(input) }, async (given, { mcpReq }) => {
      const progress = reportProgress(mcpReq)
      try {
        return toSuccess(await run(client, parseArguments(input, given), mcpReq.signal))
      } catch (error) {
        return toError(error)
      } finally {
        clearInterval(progress)
      }
    })
}

/** Lists the schema but lets everything through: the SDK would refuse bad arguments in prose, not in our JSON. */
function unchecked(schema: z.ZodType): StandardSchemaWithJSON<unknown, object> {
  const { jsonSchema } = schema['~standard']
  return {
    '~standard': { version: 1, vendor: 'budgetbrake', jsonSchema, validate: (value) => ({ value: value ?? {} }) },
  }
}

/** Some models write null for an argument that they mean to leave out. */
export function withoutNulls(given: unknown): unknown {
  if (typeof given !== 'object' || given === null || Array.isArray(given)) return given
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null))
}

function parseArguments<Schema extends z.ZodType>(schema: Schema, given: object): z.output<Schema> {
  const parsed = schema.safeParse(withoutNulls(given))
  if (!parsed.success) throw failure('invalid_request', describeIssues(parsed.error))
  return parsed.data
}

/** Progress keeps a client that asked for it from timing out. It counts seconds, since no total is known. */
function reportProgress({ _meta, notify }: ServerContext['mcpReq']): NodeJS.Timeout | undefined {
  const progressToken = _meta?.progressToken
  if (progressToken === undefined) return undefined
  let progress = 0
  return setInterval(() => {
    progress += PROGRESS_SECONDS
    // It fails only when the client has gone, which cancels the call anyway.
    notify({ method: 'notifications/progress', params: { progressToken, progress } }).catch(() => undefined)
  }, PROGRESS_SECONDS * SECOND_MS)
}

function toSuccess(result: object): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(result) }], structuredContent: { ...result } }
}

/** Text only: an old client checks `structuredContent` against the shape of a success. */
function toError(error: unknown): CallToolResult {
  if (!isFailure(error)) console.error(error)
  const answer = isFailure(error)
    ? { error: error.code, message: error.message, ...error.details, next: NEXT_STEPS[error.code] }
    : { error: 'internal_error', message: 'The MCP server failed. Its log has the cause.', next: 'Tell the user.' }
  return { isError: true, content: [{ type: 'text', text: JSON.stringify(answer) }] }
}
