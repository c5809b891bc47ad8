import { useState } from 'react'
import { withChecksum } from '@/chains/addresses'
import { useViewer } from '../../shell/viewer'
import type { AgentDetail } from '../agent'
import { useGateway } from '../gateway'
import { MCP_FILE, toFilePath } from './file-path'
import type { Connection } from './snippets'
import { useRemembered } from './use-remembered'

const EXAMPLE_PATH = `/full/path/to/${MCP_FILE}`

// No name under .invalid resolves, so a snippet that is run too early sends its key nowhere.
const EXAMPLE_GATEWAY_URL = 'https://your-gateway.invalid'

/** What the steps of connecting an agent share. */
export interface Setup {
  /** With placeholders for what is not known yet. */
  connection: Connection
  typedPath: string
  hasPath: boolean
  hasKey: boolean
  setTypedPath: (path: string) => void
  setKey: (key: string) => void
}

/** The path outlives the page. The key is only ever in its memory. */
export function useSetup(agent: AgentDetail | null): Setup {
  const agentId = agent?.id
  const walletAddress =
    agent?.walletMode === 'client' && agent.walletAddress ? withChecksum(agent.walletAddress) : undefined
  const { serverUrl } = useViewer()
  const gatewayUrl = useGateway().data?.url ?? EXAMPLE_GATEWAY_URL
  const [typedPath, setTypedPath] = useRemembered('mcp-path')
  const [made, setMade] = useState<{ agentId?: string; key: string }>()
  const key = made?.agentId === agentId ? made?.key : undefined
  const path = toFilePath(typedPath)
  return {
    connection: {
      serverUrl,
      gatewayUrl,
      filePath: path ?? EXAMPLE_PATH,
      agentKey: key ?? 'bb_agent_YOUR_KEY',
      walletAddress,
    },
    typedPath,
    hasPath: path !== undefined,
    hasKey: key !== undefined,
    setTypedPath,
    setKey: (newKey) => setMade({ agentId, key: newKey }),
  }
}
