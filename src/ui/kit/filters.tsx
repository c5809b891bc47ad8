import { SearchX } from 'lucide-react'
import { useTranslations } from 'next-intl'
import { useSearchParams } from 'next/navigation'
import type { ReactNode } from 'react'
import { Button } from './button'
import { type Option, Select } from './fields'
import { Empty } from './states'

// Filters live in the URL, so that a view can be shared and survives a reload.

export function setFilter(name: string, value: string): void {
  const url = new URL(window.location.href)
  if (value) url.searchParams.set(name, value)
  else url.searchParams.delete(name)
  window.history.replaceState(null, '', url)
}

export function useTextFilter(name: string): string | undefined {
  return useSearchParams().get(name) || undefined
}

/** A value that is not one of the choices counts as no filter. */
export function useChoiceFilter<Value extends string>(name: string, choices: readonly Value[]): Value | undefined {
  const value = useTextFilter(name)
  return choices.find((choice) => choice === value)
}

function useIsFiltered(): boolean {
  return useSearchParams().size > 0
}

interface SelectFilterProps {
  name: string
  label: string
  /** The choice that filters nothing. */
  any: string
  options: Option[]
}

export function SelectFilter({ name, label, any, options }: SelectFilterProps): ReactNode {
  return (
    <Select
      aria-label={label}
      value={useTextFilter(name) ?? ''}
      onChange={(event) => setFilter(name, event.target.value)}
      options={[{ value: '', label: any }, ...options]}
      className="sm:w-40"
    />
  )
}

export function FilterBar({ children }: { children: ReactNode }): ReactNode {
  const t = useTranslations('common')
  return (
    <div className="grid grid-cols-2 gap-2 sm:flex sm:flex-wrap">
      {children}
      {useIsFiltered() && (
        <Button variant="ghost" onClick={() => window.history.replaceState(null, '', window.location.pathname)}>
          {t('clearFilters')}
        </Button>
      )}
    </div>
  )
}

/** An empty list that filters may have emptied says so, rather than that nothing has happened yet. */
export function UnlessFiltered({ children }: { children: ReactNode }): ReactNode {
  const t = useTranslations('common')
  if (!useIsFiltered()) return children
  return (
    <Empty icon={SearchX} title={t('noMatches')}>
      {t('noMatchesHelp')}
    </Empty>
  )
}
