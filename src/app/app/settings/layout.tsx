export { SettingsLayout as default } from '@/ui/settings/settings-layout'
