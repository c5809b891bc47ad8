/** People choose names, and a terminal would obey their control characters. JSON keeps its meaning. */
export function forTerminal(text: string): string {
  return text.replace(
    /(?!\n)[\p{Cc}\p{Bidi_Control}]/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}
