import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { join } from 'node:path'
import { MINUTE_MS } from '@/core/time'
import { packageRoot } from '@/platform/package-root'
import type { SandboxAgent } from './info'

export interface McpLaunch {
  command: string
  args: string[]
  env: Record<string, string>
}

/** A tool's JSON: its result, or `error`, `message` and `next`. */
export type ToolAnswer = Record<string, unknown>

export interface McpAgent {
  /** Of its MCP server's process. */
  pid: number | null
  call: (tool: string, input?: Record<string, unknown>) => Promise<ToolAnswer>
  close: () => Promise<void>
}

const CALL_TIMEOUT_MS = 5 * MINUTE_MS

/** How an MCP client starts the MCP server for an agent of the sandbox. */
export function mcpLaunch(serverUrl: string, { key, walletKey }: SandboxAgent): McpLaunch {
  return {
    command: process.execPath,
    args: [join(packageRoot(), 'dist', 'budgetbrake-mcp.mjs')],
    env: { BUDGETBRAKE_URL: serverUrl, BUDGETBRAKE_AGENT_KEY: key, BUDGETBRAKE_WALLET_KEY: walletKey ?? '' },
  }
}

/** An MCP client, on a process of the MCP server that is its own. */
export async function startMcpAgent(launch: McpLaunch): Promise<McpAgent> {
  const transport = new StdioClientTransport(launch)
  const client = new Client({ name: 'budgetbrake-sandbox', version: '1' })
  await client.connect(transport)
  return {
    pid: transport.pid,
    async call(name, input = {}) {
      const { content } = await client.callTool({ name, arguments: input }, { timeout: CALL_TIMEOUT_MS })
      if (content[0]?.type !== 'text') throw new Error(`${name} answered without text.`)
      return JSON.parse(content[0].text) as ToolAnswer
    },
    close: () => client.close(),
  }
}
