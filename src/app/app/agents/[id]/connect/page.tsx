export { ConnectTab as default } from '@/ui/agents/connect/connect-tab'
