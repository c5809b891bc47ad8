export { AgentsPage as default } from '@/ui/agents/agents-page'
