/** The workflow's own keys. */

import { EXTRA_VARS, LAUNCH_SETTINGS } from "../../launch/settings";
import type { FieldSpec, Values } from "../../ui/Field";
import type { DataMap } from "../text/data";
import { edit, get, open, type Place, set } from "./entries";
import { flag, shown, written } from "./values";

export const SETTINGS: FieldSpec[] = [
  { name: "description", label: "Description" },
  {
    name: "roles",
    label: "Who may launch",
    placeholder: "Only admins",
    help: "Roles, separated by commas. public is everybody.",
  },
  {
    name: "approvers",
    label: "Who may approve",
    placeholder: "Only admins",
    help: "A form has its own roles and approvers.",
  },
  { name: "allowSelf", label: "The launcher may approve", type: "checkbox" },
  ...LAUNCH_SETTINGS,
  EXTRA_VARS,
];

const UNDER_APPROVAL: Values = { approvers: "roles", allowSelf: "allowSelf" };

function placeOf(entry: DataMap, name: string): [DataMap, string] {
  const [key, approval] = [UNDER_APPROVAL[name], get(entry, "approval")];
  return key ? [approval instanceof Map ? approval : new Map(), key] : [entry, name];
}

function textIn(entry: DataMap, { name, type }: FieldSpec): string {
  const data = get(...placeOf(entry, name));
  return type === "checkbox" ? flag(data) : shown(name, data);
}

export function readSettings(place: Place): Values {
  const { entry } = open(place);
  return Object.fromEntries(SETTINGS.map((field) => [field.name, textIn(entry, field)]));
}

export const saveSettings = (place: Place, values: Values) =>
  edit(place, ({ entry }) => {
    for (const field of SETTINGS) {
      const text = values[field.name] ?? "";
      if (text === textIn(entry, field)) continue;
      const [holder, key] = placeOf(entry, field.name);
      set(holder, key, text.trim() ? written(field, text, key === "roles" ? [] : get(holder, key)) : undefined);
      if (holder !== entry) set(entry, "approval", holder.size ? holder : undefined);
    }
  });
