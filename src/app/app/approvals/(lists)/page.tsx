export { Inbox as default } from '@/ui/approvals/inbox'
