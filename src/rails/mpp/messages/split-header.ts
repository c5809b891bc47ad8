// A quoted string, which may hold anything, or the name of a scheme, which unlike a parameter has no "=" after it.
const QUOTED_OR_SCHEME = /"(?:[^"\\]|\\.)*"?|(?:^|,)[ \t]*([\w!#$%&'*+.^`|~-]+)(?=[ \t]*(?:,|$)|[ \t]+[^ \t=])/gs

export interface Schemes {
  payment: string[]
  others: string[]
}

/** The challenges of a `WWW-Authenticate` header, each by itself. mppx reads them only all or none. */
export function splitHeader(header: string): Schemes {
  const starts = [...header.matchAll(QUOTED_OR_SCHEME)].filter(([, scheme]) => scheme !== undefined)
  const schemes: Schemes = { payment: [], others: [] }
  starts.forEach(({ index, 1: scheme }, position) => {
    const text = header
      .slice(index, starts[position + 1]?.index)
      .replace(/^,/, '')
      .trim()
    schemes[scheme?.toLowerCase() === 'payment' ? 'payment' : 'others'].push(text)
  })
  return schemes
}
