import type { ReactNode } from 'react'

export function Facts({ children }: { children: ReactNode }): ReactNode {
  return (
    <dl className="grid grid-cols-[5.75rem_minmax(0,1fr)] gap-x-4 gap-y-2 sm:grid-cols-[7.5rem_minmax(0,1fr)]">
      {children}
    </dl>
  )
}

/** Left out where it has no value. */
export function Fact({ label, children }: { label: string; children: ReactNode }): ReactNode {
  if (!children) return null
  return (
    <>
      <dt className="text-muted">{label}</dt>
      <dd className="wrap-anywhere">{children}</dd>
    </>
  )
}
