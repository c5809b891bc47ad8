export { PolicyTab as default } from '@/ui/agents/policy/policy-tab'
