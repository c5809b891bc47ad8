function hostnameOf(url: URL): string {
  return url.hostname.replace(/\.$/, '')
}

/** The one spelling of a host that is compared: no trailing dot, and no port if it is the default one. */
export function hostOf(url: URL): string {
  return url.port ? `${hostnameOf(url)}:${url.port}` : hostnameOf(url)
}

export function isLoopback(url: URL): boolean {
  const hostname = hostnameOf(url)
  return hostname === 'localhost' || hostname === '[::1]' || /^127(?:\.\d+){3}$/.test(hostname)
}

/** Only https, except to loopback. */
export function isSecureUrl(url: URL): boolean {
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url))
}

const HOSTNAME = /^(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])$/
const IP_ADDRESS = /^[\d.]+$|^\[/

/** Turns a typed or pasted host, wildcard or URL into a host entry: `api.example.com`, `*.example.com:8443`. */
export function parseHostEntry(typed: string): string | undefined {
  const [, scheme = 'https://', wildcard = '', rest = ''] = /^(https?:\/\/)?(\*\.)?(.*)$/is.exec(typed.trim()) ?? []
  // The parser would drop a line break inside a name, and read another scheme as the host.
  const url = /\s|^\w+:\/\//.test(rest) ? null : URL.parse(scheme + rest)
  if (!url || url.username || url.password) return undefined
  const hostname = hostnameOf(url)
  if (hostname.length > 253 || !HOSTNAME.test(hostname) || (wildcard && IP_ADDRESS.test(hostname))) return undefined
  // An entry has no scheme, so http://host:443 must give what it will be read back as.
  url.protocol = 'https:'
  return wildcard + hostOf(url)
}

/** Whether an entry that permits covers a host, as `hostOf` spells it. It covers no port but the one it names. */
export function permitsHost(entry: string, host: string): boolean {
  return entry.startsWith('*.') ? host.endsWith(entry.slice(1)) && host.length >= entry.length : entry === host
}

export function withoutPort(host: string): string {
  return host.replace(/\.*(?::\d+)?$/, '')
}

/** Whether an entry that restricts covers a host. It covers every port unless it names one. */
export function restrictsHost(entry: string, host: string): boolean {
  if (!entry.includes(':') && !host.includes(':') && !host.endsWith('.')) return permitsHost(entry, host)
  const portOf = (text: string): string | undefined => /:(\d+)$/.exec(text)?.[1]
  const [named, port] = [portOf(entry), portOf(host)]
  const coversPort = named === undefined || (port ? named === port : named === '443' || named === '80')
  return coversPort && permitsHost(withoutPort(entry), withoutPort(host))
}
