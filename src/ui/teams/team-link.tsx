import Link from 'next/link'
import type { ReactNode } from 'react'

export function TeamLink({ id, name }: { id: string; name: string }): ReactNode {
  return (
    <Link href={`/app/teams/${id}`} prefetch={false} className="relative link">
      {name}
    </Link>
  )
}
