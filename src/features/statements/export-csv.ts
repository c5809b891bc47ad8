import { randomUUID } from 'node:crypto'
import { type FileHandle, open, unlink } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fault } from '@/core/errors'
import { MINUTE_MS } from '@/core/time'
import type { Services } from '@/ledger/services'
import { giveWayToRequests } from '@/platform/give-way-to-requests'
import { csvSlices, type CsvWanted } from './csv'
import { readMonths, requireBegun } from './months'
import { inTurnToCopy } from './snapshot'

const MOST_PER_ORGANIZATION = 3
const CHUNK_BYTES = 64 * 1024
/** A reader that takes no chunk for this long is cut off. */
export const STALL_MS = 2 * MINUTE_MS

export interface CsvExport {
  isClosed: boolean
  bytes: number
  body: ReadableStream<Uint8Array>
}

/**
 * The CSV goes to a temporary file at the database's pace, and from there at the reader's. So a slow reader holds no
 * connection to the database, and the length is known beforehand, by which any client tells a broken download.
 */
export async function exportCsv(
  services: Services,
  organizationId: string,
  wanted: CsvWanted,
  signal: AbortSignal,
): Promise<CsvExport> {
  requireBegun(wanted.month, await services.ledger.now())
  const leave = takePlace(services, organizationId)
  let file: FileHandle | undefined
  const release = async (): Promise<void> => {
    leave()
    await file?.close()
  }
  try {
    const spool = (file = await openNameless())
    const isClosed = await inTurnToCopy(services, organizationId, async (snapshot) => {
      signal.throwIfAborted()
      const months = await readMonths(snapshot, organizationId)
      for await (const slice of csvSlices(snapshot, months, wanted)) {
        signal.throwIfAborted()
        await spool.writeFile(slice)
        await giveWayToRequests()
      }
      return months.closed.has(wanted.month)
    })
    const { size: bytes } = await spool.stat()
    signal.throwIfAborted()
    return { isClosed, bytes, body: streamOf(spool, bytes, release) }
  } catch (error) {
    await release()
    throw error
  }
}

/** Gives the way to leave the place, which does nothing a second time. */
function takePlace(services: Services, organizationId: string): () => void {
  const places = services.once('statement-exports', () => new Set<{ organizationId: string }>())
  if ([...places].filter((place) => place.organizationId === organizationId).length >= MOST_PER_ORGANIZATION)
    throw fault('busy', 'busy', `${MOST_PER_ORGANIZATION} downloads are under way. Try again when one has ended.`)
  const place = { organizationId }
  places.add(place)
  return () => void places.delete(place)
}

/** Unlinked at once, so that not even a crash leaves a statement on the disk. */
async function openNameless(): Promise<FileHandle> {
  const path = join(tmpdir(), `budgetbrake-${randomUUID()}.csv`)
  const file = await open(path, 'wx+', 0o600)
  await unlink(path)
  return file
}

function streamOf(file: FileHandle, bytes: number, release: () => Promise<void>): ReadableStream<Uint8Array> {
  let position = 0
  let stall: NodeJS.Timeout
  const end = (): Promise<void> => {
    clearTimeout(stall)
    return release()
  }
  return new ReadableStream<Uint8Array>({
    start(controller) {
      stall = setTimeout(() => {
        controller.error(new Error('The download stalled'))
        end().catch(() => undefined)
      }, STALL_MS).unref()
    },
    async pull(controller) {
      stall.refresh()
      try {
        const { buffer, bytesRead } = await file.read(new Uint8Array(CHUNK_BYTES), 0, CHUNK_BYTES, position)
        if (bytesRead === 0) throw new Error("A statement's temporary file ended early")
        position += bytesRead
        controller.enqueue(buffer.subarray(0, bytesRead))
        if (position < bytes) return
        await end()
        controller.close()
      } catch (error) {
        await end()
        throw error
      }
    },
    cancel: end,
  })
}
