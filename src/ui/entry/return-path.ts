const HOME = '/app'

/** Where to go after signing in. Anyone can write the link, so it never leads to another site. */
export function toReturnPath(next: string | null, origin: string): string {
  const url = URL.parse(next ?? HOME, origin)
  if (url?.origin !== origin || !/^\/(?:app|invite|oauth)(?:\/|$)/.test(url.pathname)) return HOME
  return url.pathname + url.search + url.hash
}

export function signInHref(next: string): string {
  return next === HOME ? '/sign-in' : `/sign-in?${new URLSearchParams({ next })}`
}
