export { ApprovalHistory as default } from '@/ui/approvals/history'
