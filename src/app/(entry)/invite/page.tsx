export { InvitePage as default } from '@/ui/entry/invite'
