import { useMutation } from "@tanstack/react-query";
import { ChevronDown, CircleUser, Moon, Sun, WifiOff } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { Link, useLocation } from "wouter";
import { api, queries } from "../api/client";
import { droppedStreams, follow } from "../api/events";
import { useSession, useUser } from "../api/session";
import type { Schemas } from "../api/types";
import { drafts, forgetDrafts } from "../designer/drafts";
import { IconButton } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { Menu } from "../ui/Menu";
import { announceFailure } from "../ui/Notices";
import { isDark, switchTheme } from "./theme";

export function Header() {
  const { username, isAdmin, isDesigner } = useUser();
  const [, navigate] = useLocation();
  const { dialog, confirm } = useDialog();
  const approvals = useActivity();
  const dark = isDark.use();
  const unsaved = Object.keys(drafts.use()).length > 0;
  const { mutate: signOut } = useMutation({
    mutationFn: () => api.DELETE("/api/v1/session"),
    onSuccess: forgetDrafts,
    onError: announceFailure,
  });
  const leave = () =>
    unsaved ? confirm("Sign out?", "Your unsaved edits in the designer will be lost.", "Sign out", signOut) : signOut();
  return (
    <header>
      <a href="#content" className="skip">
        Skip to content
      </a>
      <div className="bar">
        <Link href="/" className="brand">
          <img src="/icon.svg" alt="" />
          Onward
        </Link>
        <span className="project">{useSession().data?.project}</span>
        <nav aria-label="Main">
          <Place href="/launch">Launch</Place>
          <Place href="/jobs">Jobs</Place>
          <Place href="/approvals">Approvals {approvals > 0 && <span className="count">{approvals}</span>}</Place>
          {isDesigner && (
            <Place href="/designer">
              Designer {unsaved && <span className="dot" role="img" aria-label="with unsaved edits" />}
            </Place>
          )}
          {isAdmin && <Place href="/handlers">Owed handlers</Place>}
          {isAdmin && <Place href="/admin">Admin</Place>}
        </nav>
        <IconButton
          Icon={dark ? Sun : Moon}
          label={`Switch to the ${dark ? "light" : "dark"} theme`}
          onClick={switchTheme}
        />
        <Menu
          className="bare"
          items={[
            { label: "Account and tokens", choose: () => navigate("/account") },
            { label: "Sign out", choose: leave },
          ]}
        >
          <CircleUser />
          <span className="clipped">{username}</span>
          <ChevronDown />
        </Menu>
      </div>
      {droppedStreams.use() > 0 && (
        <div className="offline orange" role="alert">
          <WifiOff />
          Connection lost. Reconnecting… What you see may be out of date.
        </div>
      )}
      {dialog}
    </header>
  );
}

function Place({ href, children }: { href: string; children: ReactNode }) {
  const [path] = useLocation();
  return (
    <Link href={href} aria-current={(path === "/" ? "/launch" : path).startsWith(href) ? "page" : undefined}>
      {children}
    </Link>
  );
}

/** Keeps the lists of jobs and approvals current, and returns how many approvals wait for this user. */
function useActivity(): number {
  const [approvals, setApprovals] = useState(0);
  useEffect(() => {
    let stale = false;
    let reading = false;
    // One read at a time, and one more after the last event: a busy server must not starve the list.
    async function refresh() {
      stale = true;
      if (reading) return;
      reading = true;
      while (stale) {
        stale = false;
        await queries.invalidateQueries({ predicate: ({ meta, state }) => !!meta?.live || state.status === "error" });
      }
      reading = false;
    }
    return follow<{ activity: Schemas["Activity"] }>(() => "/api/v1/events", {
      activity(activity) {
        setApprovals(activity.approvals);
        void refresh();
      },
    });
  }, []);
  return approvals;
}
