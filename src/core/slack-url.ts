import { z } from 'zod'

export const SLACK_ORIGIN = 'https://hooks.slack.com'

export const slackUrlSchema = z
  .string()
  .trim()
  .regex(
    /^https:\/\/hooks\.slack\.com\/services(?:\/[\w-]{1,100}){3}$/,
    `must be a Slack incoming webhook, like ${SLACK_ORIGIN}/services/T…/B…/…`,
  )
