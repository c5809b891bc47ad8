import type { SandboxInfo } from '@/sandbox/info'
import { mcpLaunch, startMcpAgent } from '@/sandbox/mcp-agent'

/** A real MCP client for an agent of the sandbox. Each call starts another process of the MCP server. */
export function connectAgent(sandbox: SandboxInfo, name: string) {
  return startMcpAgent(mcpLaunch(sandbox.url, sandbox.agents[name]))
}
