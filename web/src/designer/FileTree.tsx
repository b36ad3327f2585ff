import { FileText } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { withQuery } from "../ui/address";
import { SearchBox } from "../ui/Field";
import { matches, toggled } from "../ui/format";

const OPEN_AT_FIRST = ["workflows/", "forms/"];
/** A list this short is shown with every folder open. */
const FEW = 40;

type Props = { paths: string[]; unsaved: string[]; current: string; repository?: string };

export function FileTree({ paths, unsaved, current, repository }: Props) {
  const [search, setSearch] = useState("");
  const [flipped, setFlipped] = useState<string[]>([]);
  const found = paths.filter((path) => matches(search, path)).sort();

  function folder(prefix: string, inside: string[]) {
    const names = new Set(inside.map((path) => path.slice(prefix.length).replace(/\/.*/s, "/")));
    const foldersFirst = [...names].sort((one, other) => Number(other.endsWith("/")) - Number(one.endsWith("/")));
    return (
      <ul>
        {foldersFirst.map((name) => (
          <li key={name}>{name.endsWith("/") ? branch(prefix + name, name, inside) : leaf(prefix + name, name)}</li>
        ))}
      </ul>
    );
  }
  function branch(prefix: string, name: string, around: string[]) {
    const isNeeded =
      found.length <= FEW ||
      OPEN_AT_FIRST.includes(prefix) ||
      [current, ...unsaved].some((path) => path.startsWith(prefix));
    const isOpen = isNeeded !== flipped.includes(prefix);
    return (
      <details
        open={isOpen}
        onToggle={({ target, currentTarget }) =>
          target === currentTarget && currentTarget.open !== isOpen && setFlipped(toggled(flipped, prefix))
        }
      >
        <summary>{name.slice(0, -1)}</summary>
        {isOpen &&
          folder(
            prefix,
            around.filter((path) => path.startsWith(prefix)),
          )}
      </details>
    );
  }
  const leaf = (file: string, name: string) => (
    <Link
      href={withQuery("/designer", { repository, file })}
      aria-current={file === current ? "page" : undefined}
      title={file}
    >
      <FileText />
      <span className="clipped">{name}</span>
      {unsaved.includes(file) && <span className="dot" role="img" aria-label="unsaved" />}
    </Link>
  );
  return (
    <>
      <SearchBox label="Find a file" value={search} onChange={setSearch} />
      <nav className="tree side" aria-label="File tree">
        {folder("", found)}
      </nav>
    </>
  );
}
