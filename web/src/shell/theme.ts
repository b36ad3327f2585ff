/** The theme follows the system until the user picks one. */

import { store } from "../ui/store";

const KEY = "onward.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export const isDark = store(false);

function apply() {
  const theme = localStorage.getItem(KEY) ?? (system.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  isDark.set(theme === "dark");
}

export function switchTheme() {
  localStorage.setItem(KEY, isDark.get() ? "light" : "dark");
  apply();
}

system.addEventListener("change", apply);
apply();
