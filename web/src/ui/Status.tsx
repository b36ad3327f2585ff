/** Every state that a job or a node is shown in. Each has an icon as well as a colour. */

import {
  Ban,
  CheckCheck,
  Circle,
  CircleCheck,
  CircleDashed,
  CirclePlay,
  CircleSlash,
  CircleX,
  Clock,
  Hand,
  LoaderCircle,
  SkipForward,
  StepForward,
  TriangleAlert,
} from "lucide-react";

export const STATES = {
  not_started: { label: "Not started", Icon: Circle, tone: "plain" },
  pending: { label: "Pending", Icon: Clock, tone: "plain" },
  running: { label: "Running", Icon: LoaderCircle, tone: "blue" },
  stopping: { label: "Stopping", Icon: LoaderCircle, tone: "orange" },
  waiting: { label: "Waiting for approval", Icon: Hand, tone: "violet" },
  successful: { label: "Successful", Icon: CircleCheck, tone: "green" },
  carried: { label: "Carried", Icon: CheckCheck, tone: "green" },
  failed: { label: "Failed", Icon: CircleX, tone: "red" },
  error: { label: "Error", Icon: TriangleAlert, tone: "red" },
  canceled: { label: "Canceled", Icon: Ban, tone: "orange" },
  skipped: { label: "Skipped", Icon: SkipForward, tone: "grey" },
  do_not_run: { label: "Do not run", Icon: CircleSlash, tone: "grey" },
  will_run: { label: "Will run", Icon: CirclePlay, tone: "blue" },
  will_resume: { label: "Will resume", Icon: StepForward, tone: "blue" },
  may_run: { label: "Runs if reached", Icon: CircleDashed, tone: "plain" },
  may_rerun: { label: "Runs again if reached", Icon: CircleDashed, tone: "blue" },
  may_carry: { label: "Carried if reached", Icon: CheckCheck, tone: "green" },
} as const;

export type State = keyof typeof STATES;

export function Status({ state }: { state: State }) {
  const { label, Icon, tone } = STATES[state];
  return (
    <span className={`status ${tone}`}>
      <Icon className={Icon === LoaderCircle ? "spin" : undefined} />
      {label}
    </span>
  );
}
