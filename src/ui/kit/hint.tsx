import { Tooltip } from 'radix-ui'
import { type ReactNode, useState } from 'react'

/** A tooltip that a tap opens too, since a phone has no hover. */
export function Hint({ text, children }: { text: string; children: ReactNode }): ReactNode {
  const [open, setOpen] = useState(false)
  return (
    <Tooltip.Root open={open} onOpenChange={setOpen}>
      <Tooltip.Trigger asChild onClick={() => setOpen(true)}>
        {children}
      </Tooltip.Trigger>
      <Tooltip.Portal>
        <Tooltip.Content
          sideOffset={6}
          collisionPadding={12}
          className="z-50 max-w-64 rounded-lg bg-ink px-2.5 py-1.5 text-xs text-surface shadow-lg"
        >
          {text}
        </Tooltip.Content>
      </Tooltip.Portal>
    </Tooltip.Root>
  )
}
