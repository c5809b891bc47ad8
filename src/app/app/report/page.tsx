export { ReportPage as default } from '@/ui/savings/report-page'
