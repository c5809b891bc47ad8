export { ApprovalsLayout as default } from '@/ui/approvals/approvals-layout'
