import { toUnlinkedLine } from '@/core/inert-text'
import { MAX_PURPOSE_CHARACTERS } from '@/core/limits'
import type { Words } from './en'

export interface Fact {
  label: string
  /** Each is one line, with nothing in it to link. */
  values: string[]
}

export interface Link {
  label: string
  /** In the dashboard. */
  path: string
}

/** What every channel says. All but the values of its facts is in our own words. */
export interface Message {
  headline: string
  facts: Fact[]
  /** The notices that it gathers. */
  items?: Link[]
  links: Link[]
  footer?: string
}

export function shorten(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).toWellFormed()}…`
}

type Given = string | number | null | undefined
export type GivenFacts = Partial<Record<keyof Words['labels'], Given | Given[]>>

/** The only way for someone else's text into a message. A fact without a value is left out. */
export function toFacts(words: Words, given: GivenFacts): Fact[] {
  return Object.entries(given)
    .map(([name, value]) => ({
      label: words.labels[name as keyof Words['labels']],
      values: [value]
        .flat()
        .map((text) => shorten(toUnlinkedLine(String(text ?? ''), words.hiddenLink), MAX_PURPOSE_CHARACTERS))
        .filter(Boolean),
    }))
    .filter(({ values }) => values.length > 0)
}

export function formatTime(time: Date): string {
  return `${time.toISOString().slice(0, 16).replace('T', ' ')} UTC`
}
