import { Check, Copy, type LucideIcon } from "lucide-react";
import { type ComponentProps, useState } from "react";

type Props = ComponentProps<"button"> & { Icon?: LucideIcon };

export const Button = ({ Icon, children, ...rest }: Props) => (
  <button type="button" {...rest}>
    {Icon && <Icon />}
    {children}
  </button>
);

export const IconButton = ({ label, ...rest }: Props & { label: string }) => (
  <Button className="icon" aria-label={label} title={label} {...rest} />
);

export function CopyButton({ text }: { text: string }) {
  const [copied, setCopied] = useState<string>();
  async function copy(button: HTMLElement) {
    // A page that is served over plain HTTP has no navigator.clipboard.
    await (navigator.clipboard?.writeText(text) ?? Promise.reject()).catch(() => copyBySelecting(text, button));
    setCopied(text);
  }
  return (
    <Button Icon={copied === text ? Check : Copy} onClick={(event) => copy(event.currentTarget)}>
      {copied === text ? "Copied" : "Copy"}
    </Button>
  );
}

function copyBySelecting(text: string, button: HTMLElement) {
  const area = Object.assign(document.createElement("textarea"), { value: text });
  button.after(area);
  area.select();
  document.execCommand("copy");
  area.remove();
  button.focus();
}
