/** Waits until the text is out, since the process exits when its command ends and a pipe may be slow. */
export function print(text: string): Promise<void> {
  return new Promise((resolve) => process.stdout.write(text, () => resolve()))
}
