export const MCP_FILE = 'budgetbrake-mcp.mjs'

export interface Connection {
  serverUrl: string
  agentKey: string
  /** Where the downloaded file is, as an absolute path. */
  filePath: string
}

export interface McpClient {
  name: string
  /** The file that takes the snippet. Without one, the snippet is a command. */
  file?: string
  snippet(connection: Connection): string
}

// A paid request may take 600 s, and Codex would give up on it after 60.
const TOOL_TIMEOUT_SECONDS = 660

export function quoteForShell(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
}

function toEnvironment({ serverUrl, agentKey }: Connection): Record<string, string> {
  return { BUDGETBRAKE_URL: serverUrl, BUDGETBRAKE_AGENT_KEY: agentKey }
}

function toCommand(connection: Connection): string {
  const settings = Object.entries(toEnvironment(connection)).map(
    ([name, value]) => `--env ${quoteForShell(`${name}=${value}`)}`,
  )
  return ['claude mcp add budgetbrake', ...settings, `-- node ${quoteForShell(connection.filePath)}`].join(' \\\n  ')
}

export function toDoctorCommand(connection: Connection): string {
  const settings = Object.entries(toEnvironment(connection)).map(([name, value]) => `${name}=${quoteForShell(value)}`)
  return [...settings, `node ${quoteForShell(connection.filePath)} doctor`].join(' \\\n  ')
}

function toJson(connection: Connection): string {
  const budgetbrake = { command: 'node', args: [connection.filePath], env: toEnvironment(connection) }
  return JSON.stringify({ mcpServers: { budgetbrake } }, null, 2)
}

function toToml(connection: Connection): string {
  return [
    '[mcp_servers.budgetbrake]',
    'command = "node"',
    `args = [${JSON.stringify(connection.filePath)}]`,
    `tool_timeout_sec = ${TOOL_TIMEOUT_SECONDS}`,
    '',
    '[mcp_servers.budgetbrake.env]',
    ...Object.entries(toEnvironment(connection)).map(([name, value]) => `${name} = ${JSON.stringify(value)}`),
  ].join('\n')
}

export const MCP_CLIENTS = {
  claudeCode: { name: 'Claude Code', snippet: toCommand },
  cursor: { name: 'Cursor', file: '~/.cursor/mcp.json', snippet: toJson },
  claudeDesktop: { name: 'Claude Desktop', file: 'claude_desktop_config.json', snippet: toJson },
  codex: { name: 'Codex', file: '~/.codex/config.toml', snippet: toToml },
} satisfies Record<string, McpClient>
