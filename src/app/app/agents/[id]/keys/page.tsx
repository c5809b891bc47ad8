export { KeysTab as default } from '@/ui/agents/keys-tab'
