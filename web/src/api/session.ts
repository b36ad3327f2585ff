import { useQuery } from "@tanstack/react-query";
import { api, queries, reply, SESSION } from "./client";
import type { Session } from "./types";

export const useSession = () =>
  useQuery({
    queryKey: SESSION,
    queryFn: () => reply(api.GET("/api/v1/session")),
    refetchOnMount: false,
    retryOnMount: false,
  });

export function useUser() {
  const user = useSession().data?.user;
  const isAdmin = user?.roles.includes("admin") ?? false;
  return { username: user?.username ?? "", isAdmin, isDesigner: isAdmin || !!user?.roles.includes("designer") };
}

/** Nothing that one user has read is shown to the next. */
export function beginSession(session: Session) {
  queries.removeQueries({ predicate: (query) => query.queryKey[0] !== SESSION[0] });
  queries.setQueryData(SESSION, session);
}
