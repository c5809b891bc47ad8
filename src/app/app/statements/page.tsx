export { StatementPage as default } from '@/ui/statements/statement-page'
