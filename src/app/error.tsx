'use client'

export { CrashPage as default } from '@/ui/entry/dead-ends'
