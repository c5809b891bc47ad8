import { execFile } from 'node:child_process'
import { resolve } from 'node:path'
import { promisify } from 'node:util'

const ENVIRONMENT = resolve('node_modules/.cache/python')
const OWN_PYTHON = `${ENVIRONMENT}/bin/python`

function succeeds(program: string, args: string[]): Promise<boolean> {
  return promisify(execFile)(program, args, { maxBuffer: Infinity }).then(
    () => true,
    () => false,
  )
}

/** The machine's own Python, or one that is installed for the tests on first use. */
export async function findPython(): Promise<string> {
  for (const python of [OWN_PYTHON, 'python3']) {
    if (await succeeds(python, ['--version'])) return python
  }
  if (await succeeds('micromamba', ['create', '-y', '-p', ENVIRONMENT, '-c', 'conda-forge', 'python']))
    return OWN_PYTHON
  throw new Error('The Python example needs python3, and micromamba could not install it.')
}
