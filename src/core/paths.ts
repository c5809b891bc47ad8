/** The path as the URL parser gives it, with the escapes that mean nothing undone. */
export function pathOf(url: URL): string {
  return url.pathname.replace(/%[0-9a-f]{2}/gi, (escape) => {
    const character = String.fromCharCode(parseInt(escape.slice(1), 16))
    return /[\w.~-]/.test(character) ? character : escape.toUpperCase()
  })
}

/** Turns a typed path or a pasted URL into a path prefix. */
export function parsePathPrefix(typed: string): string | undefined {
  const text = typed.trim()
  const url = URL.parse(/^https?:\/\//i.test(text) ? text : `https://host/${text.replace(/^\/+/, '')}`)
  return text && url ? pathOf(url) : undefined
}

// A server that decodes a path before it routes would climb out of the prefix here.
const HIDDEN_PARENT_SEGMENT = /(?:\/|%2F|%5C)\.\.(?:$|\/|;|%2F|%5C)|%25(?:2E|2F|5C)/i

/** A prefix that permits matches whole segments. */
export function permitsPath(prefix: string, path: string): boolean {
  const folder = prefix.replace(/\/$/, '')
  return (path === folder || path.startsWith(`${folder}/`)) && !HIDDEN_PARENT_SEGMENT.test(path)
}
