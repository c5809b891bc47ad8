import Link from 'next/link'
import type { ReactNode } from 'react'
import { usePathname } from 'next/navigation'

interface Tab {
  href: string
  label: string
  /** How many things wait there. */
  count?: number
}

/** Each tab is a page of its own, so that it can be linked to. */
export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }): ReactNode {
  const pathname = usePathname()
  return (
    <nav
      aria-label={label}
      className="flex flex-wrap gap-x-3.5 max-sm:text-[13px] sm:gap-x-5 shadow-[inset_0_-1px_var(--color-line)]"
    >
      {tabs.map((tab) => (
        <Link
          key={tab.href}
          href={tab.href}
          aria-current={tab.href === pathname ? 'page' : undefined}
          className="border-b-2 border-transparent py-2.5 font-medium whitespace-nowrap text-muted -outline-offset-2 hover:text-ink aria-[current]:border-accent aria-[current]:text-ink"
        >
          {tab.label}{' '}
          {Boolean(tab.count) && (
            <span className="ml-0.5 rounded-full bg-accent-soft px-1.5 py-0.5 text-xs text-accent-ink tabular-nums">
              {tab.count}
            </span>
          )}
        </Link>
      ))}
    </nav>
  )
}
