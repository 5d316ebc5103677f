// A script's source, which is typed or uploaded.

import { Upload } from "lucide-preact";
import { useRef } from "preact/hooks";
import type { ScriptSource } from "../api/types";
import { useAction } from "../ui/action";
import { Button, TextInput } from "../ui/controls";
import { Failure } from "../ui/states";

/** What the server keeps of one script. */
const MOST_KIB = 256;

function textOf(bytes: ArrayBuffer): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** With the line ends that the editor shows. */
async function sourceIn(file: File): Promise<ScriptSource> {
  if (file.size > MOST_KIB * 1024) throw new Error(`${file.name} is larger than ${MOST_KIB} KiB.`);
  const text = textOf(await file.arrayBuffer());
  if (text === undefined || text.includes("\0")) throw new Error(`${file.name} is not UTF-8 text.`);
  return { file: file.name, text: text.replace(/\r\n?/g, "\n") };
}

export function SourceFields(props: { source: ScriptSource; onChange(to: ScriptSource): void }) {
  const { source, onChange } = props;
  const picker = useRef<HTMLInputElement>(null);
  const { run, error } = useAction();
  const upload = (input: HTMLInputElement) => {
    const file = input.files?.[0];
    input.value = ""; // so that the same file can be chosen again
    if (file) run(() => sourceIn(file).then(onChange));
  };
  return (
    <fieldset class="stack">
      <legend>Source</legend>
      <div class="row">
        <TextInput
          mono
          required={!!source.text}
          label="Source's file"
          placeholder="spectrum.py"
          value={source.file}
          onChange={(file) => onChange({ ...source, file })}
        />
        <Button icon={Upload} onClick={() => picker.current?.click()}>
          Upload
        </Button>
        <input ref={picker} hidden type="file" onChange={(event) => upload(event.currentTarget)} />
      </div>
      <Failure error={error} />
      <textarea
        class="mono"
        rows={source.text ? 12 : 3}
        wrap="off"
        spellcheck={false}
        aria-label="Source's text"
        placeholder="Type or upload it, or leave this empty to run a program that is already there."
        value={source.text}
        onInput={(event) => onChange({ ...source, text: event.currentTarget.value })}
      />
    </fieldset>
  );
}
