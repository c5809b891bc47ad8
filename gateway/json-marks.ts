// Reading JSON holds up every agent, for a time that grows with its structure far more than with its length.

/** The most marks that an MCP message over 1 MB may have. */
export const MAX_MARKS = 250_000
export const MARKS_LIMIT = `one over 1 MB may have at most ${MAX_MARKS} commas, quotes and opening brackets`

/** Stops counting just past `MAX_MARKS`. */
export function countMarks(json: string): number {
  const mark = /[",[{]/g
  let marks = 0
  while (marks <= MAX_MARKS && mark.test(json)) marks++
  return marks
}
