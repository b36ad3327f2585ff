import { Compass, RefreshCw } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { useSession } from "../api/session";
import { Inbox } from "../approvals/Inbox";
import { JobList } from "../jobs/JobList";
import { JobPage } from "../jobs/JobPage";
import { Templates } from "../launch/Templates";
import { Button } from "../ui/Button";
import { Empty, Loaded, Toasts } from "../ui/Notices";
import { onDemand } from "../ui/onDemand";
import { Page } from "../ui/Page";
import { Header } from "./Header";
import { SetUp, SignIn } from "./SignIn";

const LaunchPage = onDemand(() => import("../launch/LaunchPage"));
const Designer = onDemand(() => import("../designer/Designer"));
const Admin = onDemand(() => import("../admin/Admin"));
const Handlers = onDemand(() => import("../admin/Handlers"));
const Account = onDemand(() => import("../admin/Account"));

export function App() {
  const [path] = useLocation();
  return (
    <Loaded query={useSession()}>
      {(session) =>
        path === "/setup" ? (
          <SetUp />
        ) : session.user ? (
          <SignedIn key={session.user.id} path={path} />
        ) : (
          <SignIn session={session} />
        )
      }
    </Loaded>
  );
}

function SignedIn({ path }: { path: string }) {
  return (
    <>
      <Header />
      <main id="content" tabIndex={-1}>
        <Fuse key={path.startsWith("/admin") ? "/admin" : path}>
          <Switch>
            <Route path="/" component={Templates} />
            <Route path="/launch" component={Templates} />
            <Route path="/launch/:id">{({ id }) => <LaunchPage id={Number(id)} />}</Route>
            <Route path="/jobs" component={JobList} />
            <Route path="/jobs/:id">{({ id }) => <JobPage id={Number(id)} />}</Route>
            <Route path="/approvals" component={Inbox} />
            <Route path="/designer">
              <Designer />
            </Route>
            <Route path="/handlers">
              <Handlers />
            </Route>
            <Route path="/account">
              <Account />
            </Route>
            <Route path="/admin/:section?">{({ section }) => <Admin section={section} />}</Route>
            <Page title="Not found">
              <Empty Icon={Compass} title="There is no such page">
                <Link href="/">Go to Launch</Link>
              </Empty>
            </Page>
          </Switch>
        </Fuse>
      </main>
      <Toasts />
    </>
  );
}

/** Keeps the header up when a page fails, most often because an upgrade has replaced its file. */
class Fuse extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <Empty Icon={RefreshCw} title="This page could not be shown">
        <p>{this.state.error.message}</p>
        <Button onClick={() => location.reload()}>Reload</Button>
      </Empty>
    );
  }
}
