// The frames that pages are made of.

import type { ComponentChildren } from "preact";

interface FrameProps {
  title: ComponentChildren;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, about, actions, children }: FrameProps) {
  return (
    <div class="page">
      <header>
        <div>
          <h1>{title}</h1>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions}
      </header>
      {children}
    </div>
  );
}

export function Card({ title, about, actions, children }: FrameProps) {
  return (
    <section class="card">
      <header>
        <h2>{title}</h2>
        <span class="muted clip grow">{about}</span>
        {actions}
      </header>
      {children}
    </section>
  );
}

export function Facts({ facts }: { facts: [string, unknown][] }) {
  return (
    <dl class="facts">
      {facts
        .filter(([, value]) => value != null && value !== "")
        .map(([name, value]) => (
          <>
            <dt>{name}</dt>
            <dd>{Array.isArray(value) ? value.join(", ") : String(value)}</dd>
          </>
        ))}
    </dl>
  );
}
