/** The path as the URL parser gives it, with the escapes that mean nothing undone. */
export function pathOf(url: URL): string {
  return url.pathname.replace(/%(?:[0-9a-f]{2})?/gi, (escape) => {
    // Left bare, it would make a new escape with what is undone after it.
    if (escape === '%') return '%25'
    const character = String.fromCharCode(parseInt(escape.slice(1), 16))
    return /[\w.~-]/.test(character) ? character : escape.toUpperCase()
  })
}

/** Turns a typed path or a pasted URL into a path prefix. */
export function parsePathPrefix(typed: string): string | undefined {
  const text = typed.trim()
  const url = URL.parse(/^https?:\/\//i.test(text) ? text : `https://host/${text}`)
  return text && url ? pathOf(url).replace(/^\/+/, '/') : undefined
}

const MOST_DECODINGS = 3
const PARENT_SEGMENT = /[/\\]\.\.(?![\w.~-])/

/** Whether a server that decodes a path before it routes, however often, might find a `..` in it. */
function mayClimb(path: string): boolean {
  for (let decodings = 0, text = path; decodings <= MOST_DECODINGS; decodings++) {
    if (PARENT_SEGMENT.test(text)) return true
    const decoded = decodeEscapes(text)
    if (decoded === text) return false
    text = decoded
  }
  return true
}

/** A prefix that permits matches whole segments. */
export function permitsPath(prefix: string, path: string): boolean {
  const folder = prefix.replace(/\/$/, '')
  return (path === folder || path.startsWith(`${folder}/`)) && !mayClimb(path)
}

const PLAIN_PATH = /^(?:\/[a-z0-9_~-][a-z0-9_.~-]*)*\/?$/

/**
 * Every path that a server might take this one for, in lower case. Servers differ in how often they decode, and in
 * whether they merge slashes before or after they resolve dots, so a restriction must hold for each of them.
 */
export function readingsOfPath(path: string): string[] {
  if (PLAIN_PATH.test(path)) return [path]
  const readings = new Set<string>()
  for (let decodings = 0, text = path; decodings <= MOST_DECODINGS; decodings++, text = decodeEscapes(text)) {
    const slashed = text.toLowerCase().replaceAll('\\', '/')
    for (const spelling of [slashed, slashed.replace(/;[^/]*/g, '')]) {
      const merged = mergeSlashes(spelling)
      readings
        .add(merged)
        .add(resolveDots(merged))
        .add(mergeSlashes(resolveDots(spelling)))
    }
  }
  return [...readings]
}

function decodeEscapes(text: string): string {
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (escapes) =>
    new TextDecoder().decode(Uint8Array.from(escapes.slice(1).split('%'), (hex) => parseInt(hex, 16))),
  )
}

function mergeSlashes(path: string): string {
  return path.replace(/\/{2,}/g, '/')
}

function resolveDots(path: string): string {
  const kept: string[] = []
  for (const segment of path.split('/').slice(1)) {
    if (segment === '..') kept.pop()
    else if (segment !== '.') kept.push(segment)
  }
  return `/${kept.join('/')}${kept.length > 0 && /\/\.\.?$/.test(path) ? '/' : ''}`
}
