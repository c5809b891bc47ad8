import { execFileSync } from 'node:child_process'
import { Command } from 'commander'
import { parse as parseToml } from 'smol-toml'

/** The words that a shell would pass to the command's program, which is not run. */
export function wordsOf(command: string) {
  return execFileSync('sh', ['-c', `printf '%s\\0' ${command}`], { encoding: 'utf8' })
    .split('\0')
    .slice(0, -1)
}

/** As in Claude Code, `--env` takes every word up to the next option. */
function readClaudeCommand(snippet: string) {
  const [program, ...words] = wordsOf(snippet)
  const claude = new Command().exitOverride()
  const add = claude
    .command('mcp')
    .command('add <name> <command> [args...]')
    .option('--scope <scope>')
    .option('--env <env...>')
  claude.parse(words, { from: 'user' })
  const [name, command, ...args] = add.args
  const env = Object.fromEntries(add.opts().env.map((setting) => setting.split(/=(.*)/s)))
  return program === 'claude' ? { [name]: { command, args, env } } : {}
}

const READERS = {
  'Claude Code': readClaudeCommand,
  Cursor: (snippet: string) => JSON.parse(snippet).mcpServers,
  'Claude Desktop': (snippet: string) => JSON.parse(snippet).mcpServers,
  Codex: (snippet: string) => parseToml(snippet).mcp_servers,
}

export const CLIENTS = Object.keys(READERS)

/** How this MCP client would start the server. */
export function readLaunch(client: string, snippet: string) {
  const { command, args, env } = READERS[client](snippet).budgetbrake
  return { command, args, env: { ...env } }
}

/** As in Claude Code, `--header` takes every word up to the next option. */
function readClaudeHttpCommand(snippet: string) {
  const claude = new Command().exitOverride()
  const add = claude
    .command('mcp')
    .command('add <name> <url>')
    .option('--transport <transport>')
    .option('--scope <scope>')
    .option('--header <header...>')
  const [program, ...words] = wordsOf(snippet)
  claude.parse(words, { from: 'user' })
  const headers = Object.fromEntries(add.opts().header.map((header) => header.split(/: (.*)/s)))
  return program === 'claude' && add.opts().transport === 'http' ? { url: add.args[1], headers } : {}
}

function readCodexToml(snippet: string) {
  const { url, http_headers } = parseToml(snippet).mcp_servers.budgetbrake
  return { url, headers: { ...http_headers } }
}

/** Runs the program with a `createMCPClient` that only prints its transport. */
function readAiSdkProgram(snippet: string) {
  const standIn = 'const createMCPClient = ({ transport }) => ({ tools: () => console.log(JSON.stringify(transport)) })'
  const program = snippet.replace('import { createMCPClient } from "@ai-sdk/mcp"', standIn)
  const printed = execFileSync(process.execPath, ['--input-type=module', '--eval', program], { encoding: 'utf8' })
  const { type, ...endpoint } = JSON.parse(printed)
  return type === 'http' ? endpoint : {}
}

/** Where each of these MCP clients would call the gateway, and with which headers. */
export const ENDPOINT_READERS = {
  'Claude Code': readClaudeHttpCommand,
  Cursor: (snippet: string) => JSON.parse(snippet).mcpServers.budgetbrake,
  Codex: readCodexToml,
  'AI SDK': readAiSdkProgram,
}
