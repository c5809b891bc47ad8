/** What a process can be asked to do, by name. */
export type Commands = Record<string, (input: never) => unknown>

export interface Question {
  id: number
  name: string
  input: unknown
}

export interface Answer {
  id: number
  result?: unknown
  error?: string
}

/** Takes commands from the parent process, and ends with it. */
export function answerParent(commands: Commands): void {
  process.on('disconnect', () => process.exit())
  process.on('message', async ({ id, name, input }: Question) => {
    let answer: Answer
    try {
      answer = { id, result: await commands[name]!(input as never) }
    } catch (error) {
      answer = { id, error: error instanceof Error ? error.stack : String(error) }
    }
    if (process.connected) process.send!(answer)
  })
  if (!process.connected) process.exit()
  process.send!('ready')
}
