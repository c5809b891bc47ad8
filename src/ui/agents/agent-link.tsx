import Link from 'next/link'
import type { ReactNode } from 'react'

export function AgentLink({ agentId, agentName }: { agentId: string; agentName: string }): ReactNode {
  return (
    <Link href={`/app/agents/${agentId}`} prefetch={false} className="relative link">
      {agentName}
    </Link>
  )
}
