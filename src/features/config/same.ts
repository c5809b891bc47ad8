function canonical(value: unknown): string | undefined {
  return JSON.stringify(value ?? null, (_, part: unknown) => {
    if (Array.isArray(part)) return part.toSorted()
    if (typeof part !== 'object' || part === null) return part
    return Object.fromEntries(Object.entries(part).sort(([one], [other]) => (one < other ? -1 : 1)))
  })
}

/** Whether two values of a file mean the same. The order of keys and of lists of text never matters. */
export function isSame(one: unknown, other: unknown): boolean {
  return canonical(one) === canonical(other)
}
