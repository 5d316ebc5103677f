// Buttons and fields.

import { Search, type LucideIcon } from "lucide-preact";
import type { ButtonHTMLAttributes, ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { useKeys } from "./keys";

interface ButtonProps extends Omit<ButtonHTMLAttributes<HTMLButtonElement>, "icon" | "role"> {
  icon?: LucideIcon;
  /** The name and tooltip of a button that shows no text. */
  label?: string;
  primary?: boolean;
  quiet?: boolean;
  busy?: boolean;
}

export function Button(props: ButtonProps) {
  const { icon: Icon, label, primary, quiet, busy, children, disabled, ...rest } = props;
  return (
    <button
      type="button"
      class={classes("button", { primary, quiet, square: !children })}
      aria-label={label}
      title={label}
      disabled={disabled || busy}
      {...rest}
    >
      {busy ? <span class="spinner" /> : Icon && <Icon size={15} />}
      {children}
    </button>
  );
}

export function LinkButton(props: { href: string; icon: LucideIcon; children: ComponentChildren }) {
  return (
    <a class="button" href={props.href}>
      <props.icon size={15} />
      {props.children}
    </a>
  );
}

export function classes(always: string, when: Record<string, unknown>): string {
  return [always, ...Object.keys(when).filter((name) => when[name])].join(" ");
}

export function Field(props: {
  label: string;
  hint?: ComponentChildren;
  errors?: string[];
  children: ComponentChildren;
}) {
  return (
    <div class={classes("field", { invalid: props.errors?.length })}>
      <label>
        <span>{props.label}</span>
        {props.children}
      </label>
      {props.errors?.map((error) => (
        <small key={error} class="error" role="alert">
          {error}
        </small>
      ))}
      {props.hint && <small>{props.hint}</small>}
    </div>
  );
}

interface Control<T> {
  value: T;
  onChange(value: NoInfer<T>): void;
  label?: string;
  required?: boolean;
}

export function TextInput(
  props: Control<string> & { placeholder?: string; mono?: boolean; autofocus?: boolean },
) {
  return (
    <input
      class={props.mono ? "mono" : undefined}
      value={props.value}
      aria-label={props.label}
      placeholder={props.placeholder}
      required={props.required}
      autofocus={props.autofocus}
      spellcheck={false}
      onInput={(event) => props.onChange(event.currentTarget.value)}
    />
  );
}

/** Reports a number when the user has finished typing it, and undefined for none. */
export function NumberInput(
  props: Control<number | undefined> & {
    placeholder?: string;
    min?: number;
    max?: number;
    whole?: boolean;
  },
) {
  const input = useRef<HTMLInputElement>(null);
  // A plot that plays must not overwrite what is half typed.
  const typing = useRef(false);
  return (
    <input
      ref={input}
      type="number"
      step={props.whole ? 1 : "any"}
      min={props.min}
      max={props.max}
      value={typing.current ? input.current?.value : (props.value ?? "")}
      aria-label={props.label}
      placeholder={props.placeholder}
      required={props.required}
      onInput={() => (typing.current = true)}
      onChange={({ currentTarget: { value } }) => {
        typing.current = false;
        props.onChange(value === "" ? undefined : Number(value));
      }}
    />
  );
}

export type Choice<T> = T | readonly [value: T, text: string];

const pairOf = <T extends string | number>(choice: Choice<T>) =>
  typeof choice === "object" ? choice : ([choice, String(choice)] as const);

export function Select<T extends string | number>(
  props: Control<T> & { choices: readonly Choice<T>[] },
) {
  const pairs = props.choices.map(pairOf);
  if (!pairs.some(([value]) => value === props.value))
    pairs.unshift([props.value, `${props.value}` || "Choose…"]);
  return (
    <select
      aria-label={props.label}
      required={props.required}
      value={props.value}
      onChange={(event) => props.onChange(pairs[event.currentTarget.selectedIndex]![0])}
    >
      {pairs.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** A row of buttons, of which one is pressed. */
export function Switch<T extends string>(
  props: Control<T> & { choices: readonly Choice<T>[]; tabs?: boolean },
) {
  return (
    <div class={props.tabs ? "tabs" : "switch"} role="group" aria-label={props.label}>
      {props.choices.map(pairOf).map(([value, text]) => (
        <button
          key={value}
          type="button"
          aria-pressed={value === props.value}
          onClick={() => props.onChange(value)}
        >
          {text}
        </button>
      ))}
    </div>
  );
}

export function Check(props: Control<boolean>) {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={props.value}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      <span>{props.label}</span>
    </label>
  );
}

export function SearchBox(props: Control<string>) {
  const input = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => input.current?.focus() });
  return (
    <div class="search">
      <Search size={15} />
      <input
        ref={input}
        type="search"
        value={props.value}
        aria-label={props.label}
        placeholder={props.label}
        onInput={(event) => props.onChange(event.currentTarget.value)}
      />
    </div>
  );
}
