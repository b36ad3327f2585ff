import { Lock } from "lucide-react";
import { Link } from "wouter";
import { useUser } from "../api/session";
import { Empty } from "../ui/Notices";
import { Audit } from "./Audit";
import { Inventories, Repositories, Runners, Schedules, Webhooks } from "./Configuration";
import { Credentials } from "./Credentials";
import { Tokens } from "./Tokens";
import { Users } from "./Users";
import { Workers } from "./Workers";

const SECTIONS = [
  ["users", "Users", Users],
  ["tokens", "Tokens", Tokens],
  ["credentials", "Credentials", Credentials],
  ["inventories", "Inventories", Inventories],
  ["repositories", "Repositories", Repositories],
  ["runners", "Runners", Runners],
  ["schedules", "Schedules", Schedules],
  ["webhooks", "Webhooks", Webhooks],
  ["workers", "Workers", Workers],
  ["audit", "Audit log", Audit],
] as const;

export default function Admin({ section }: { section?: string }) {
  const [current, , Section] = SECTIONS.find(([path]) => path === section) ?? SECTIONS[0];
  if (!useUser().isAdmin) return <Empty Icon={Lock} title="These pages are for admins" />;
  return (
    <div className="sided">
      <nav className="side" aria-label="Admin">
        {SECTIONS.map(([path, title]) => (
          <Link key={path} href={`/admin/${path}`} aria-current={path === current ? "page" : undefined}>
            {title}
          </Link>
        ))}
      </nav>
      <Section />
    </div>
  );
}
