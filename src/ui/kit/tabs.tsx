import Link from 'next/link'
import type { ReactNode } from 'react'
import { usePathname } from 'next/navigation'

/** Each tab is a page of its own, so that it can be linked to. */
export function Tabs({ label, tabs }: { label: string; tabs: { href: string; label: string }[] }): ReactNode {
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
          {tab.label}
        </Link>
      ))}
    </nav>
  )
}
