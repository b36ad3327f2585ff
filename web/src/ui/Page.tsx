import { type ReactNode, useEffect } from "react";

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Onward`;
  }, [title]);
}

export function Page(props: { title: string; about?: ReactNode; tools?: ReactNode; children: ReactNode }) {
  useTitle(props.title);
  return (
    <div className="page">
      <div className="page-head">
        <div className="grow">
          <h1>{props.title}</h1>
          {props.about && <p className="quiet">{props.about}</p>}
        </div>
        <div className="row">{props.tools}</div>
      </div>
      {props.children}
    </div>
  );
}
