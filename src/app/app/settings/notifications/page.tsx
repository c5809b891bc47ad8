export { NotificationsTab as default } from '@/ui/settings/notifications-tab'
