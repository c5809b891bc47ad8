export { ApprovalPage as default } from '@/ui/approvals/approval-page'
