import type { MoneyKind } from '@/core/networks'
import type { Queries } from '@/platform/database'
import type { Tally } from '@/policy/decision'
import type { Limit } from '@/policy/rules/rule'
import { limitCounter } from '../counters-for'

export interface UsageQuestion {
  limit: Limit
  money: MoneyKind
  /** Left out, it asks for the fullest buckets. */
  bucket?: string
}

export type BucketUsage = Tally & { bucket: string }

/** For each question, what its limit's buckets hold in the present window, the fullest first. Empty ones are left out. */
export async function readLimitUsage(
  db: Queries,
  organizationId: string,
  questions: UsageQuestion[],
  now: Date,
  mostBuckets = 10,
): Promise<BucketUsage[][]> {
  const asked = questions.map(({ limit, money, bucket }, index) => {
    const { name, windowStart } = limitCounter(limit, money, now, '')
    return { index, name, windowStart, bucket, byCount: limit.then.maxMicros === undefined }
  })
  const rows = await db.$queryRaw<(BucketUsage & { index: number })[]>`
    SELECT index, c.bucket, micros, count
    FROM json_to_recordset(${JSON.stringify(asked)}::json)
      AS r(index integer, name text, "windowStart" timestamptz, bucket text, "byCount" boolean),
    LATERAL (
      SELECT *, CASE WHEN "byCount" THEN count ELSE micros END AS fullness FROM counters
      WHERE organization_id = ${organizationId} AND name = r.name AND window_start = r."windowStart"
        AND bucket = coalesce(r.bucket, bucket) AND (count > 0 OR micros > 0)
      ORDER BY fullness DESC, bucket LIMIT ${mostBuckets}) c
    ORDER BY index, fullness DESC, c.bucket`
  const usage = questions.map((): BucketUsage[] => [])
  for (const { index, ...bucket } of rows) usage[index]?.push(bucket)
  return usage
}
