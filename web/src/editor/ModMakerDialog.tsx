import { useState } from "preact/hooks";
import { send } from "../api/client";
import type { JsonObject } from "../api/types";
import { Field, TextInput } from "../ui/controls";
import { FormDialog } from "../ui/Dialog";
import { folderOf } from "../ui/format";
import { addModule } from "./changes";
import { edit } from "./draft";
import { FolderPicker } from "./FolderPicker";

const SOURCES = /\.(c|cc|cpp|cxx|f|for|f77|f90|f95|f03|f08)$/i;

export function ModMakerDialog({ workflow, onClose }: { workflow: string; onClose(): void }) {
  const [path, setPath] = useState("");
  const [name, setName] = useState("");

  const convert = async () => {
    const job = { path: path.trim(), name: name.trim() || undefined, workflow };
    const { module } = await send<{ module: JsonObject }>("POST", "modmaker", job);
    edit((file) => addModule(file, module));
  };
  return (
    <FormDialog title="ModMaker" action="Make the module" onSubmit={convert} onClose={onClose}>
      <p>
        Turns a C, C++ or Fortran program into a module with its own communicator. The sources stay
        as they are.
      </p>
      <Field label="Source file, or folder of sources">
        <TextInput required autofocus mono value={path} onChange={setPath} />
      </Field>
      <FolderPicker start={folderOf(workflow)} wanted={SOURCES} onPick={setPath} />
      <Field label="Module's name">
        <TextInput mono value={name} placeholder="that of the source" onChange={setName} />
      </Field>
    </FormDialog>
  );
}
