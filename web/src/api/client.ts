/** The typed client of /api/v1. Every failure is thrown as a Refusal. */

import { MutationCache, QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import { Refusal } from "./refusal";
import type { paths } from "./schema";
import type { Session } from "./types";

export const SESSION = ["session"];

export const queries: QueryClient = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: "always" },
    // A change that was asked for while offline must fail now, and not happen by itself later.
    mutations: { networkMode: "always" },
  },
  mutationCache: new MutationCache({ onSettled: () => void queries.invalidateQueries() }),
});

let clockSkew = 0;

/** The server's time in milliseconds, so that timers are right on a computer whose clock is not. */
export const serverNow = () => Date.now() + clockSkew;

export const api = createClient<paths>();

api.use({
  onRequest({ request }) {
    request.headers.set("X-CSRFToken", queries.getQueryData<Session>(SESSION)?.csrf_token ?? "");
  },
  async onResponse({ response, schemaPath }) {
    const skew = Date.parse(response.headers.get("Date") ?? "") - Date.now();
    clockSkew = Math.abs(skew) > 3000 ? skew : 0;
    if (response.ok) return;
    if (response.status === 401 && schemaPath !== "/api/v1/session") void checkSession();
    const body = await response.json().catch(() => ({}));
    throw new Refusal(body.detail ?? `The server answered ${response.status}.`, response.status, body.fields);
  },
  onError: ({ request }) =>
    new Refusal(
      `The server cannot be reached.${request.method === "GET" ? "" : " It may have received this, so look before you try again."}`,
    ),
});

export const checkSession = () => queries.invalidateQueries({ queryKey: SESSION }, { cancelRefetch: false });

export const reply = async <T>(call: Promise<{ data?: T }>) => (await call).data as T;

export const byId = <T>(id: T) => ({ params: { path: { id } } });

export const byName = (name: string) => ({ params: { path: { name } } });
