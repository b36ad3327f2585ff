import { expect, test } from "vitest";
import { readVariables } from "./variables";

test("variables are read as Ansible reads them", () => {
  const read = readVariables("a: yes\ny: n\nday: 2031-05-17\nhash: 12e3\nload: 1.5\nmode: 0644");
  expect(read).toEqual({ a: true, y: "n", day: "2031-05-17", hash: "12e3", load: 1.5, mode: 420 });
});

test.each(["- a", "a: [", "a: 12345678901234567890"])("%s is refused", (text) => {
  expect(() => readVariables(text)).toThrow(/extra_vars/);
});
