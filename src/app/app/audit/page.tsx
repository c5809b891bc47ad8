export { AuditPage as default } from '@/ui/audit/audit-page'
