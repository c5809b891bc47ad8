export { WebhookTab as default } from '@/ui/settings/webhook-tab'
