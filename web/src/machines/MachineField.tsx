import { useCollection } from "../api/live";
import { link } from "../shell/route";
import { Field, Select, type Choice } from "../ui/controls";

/** Chooses where to launch: a machine's id, or undefined for here. */
export function MachineField(props: { value?: string; onChange(machine?: string): void }) {
  const { value = "" } = props;
  const machines = useCollection("machines").data;
  const choices = (machines ?? []).map(({ id, name }): Choice<string> => [id, `${name}, by ssh`]);
  if (value && machines?.every(({ id }) => id !== value))
    choices.push([value, "A machine that has been deleted"]);
  const hint = machines?.length === 0 && (
    <>
      To launch by ssh, <a href={link("machines")}>add a machine</a>.
    </>
  );
  return (
    <Field label="Machine" hint={hint}>
      <Select
        value={value}
        choices={[["", "This machine"], ...choices]}
        onChange={(machine) => props.onChange(machine || undefined)}
      />
    </Field>
  );
}
