// The workflow's text, with each problem beside its line.

import type { Draft } from "./draft";
import { editText } from "./draft";

export function Source({ draft }: { draft: Draft }) {
  const lines = draft.text.split(/\r?\n/);
  return (
    <div class="source">
      <div>
        <ol aria-hidden>
          {lines.map((line, index) => {
            const problem = draft.problems.find((one) => one.line === index + 1);
            return (
              <li key={index} class={problem && "invalid"}>
                <span>{line}</span>
                {problem && <em>{problem.text}</em>}
              </li>
            );
          })}
        </ol>
        <textarea
          aria-label="The workflow's text"
          wrap="off"
          spellcheck={false}
          value={lines.join("\n")}
          onInput={(event) => editText(event.currentTarget.value)}
        />
      </div>
    </div>
  );
}
