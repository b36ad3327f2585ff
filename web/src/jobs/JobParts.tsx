import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Job } from "../api/types";
import { Elapsed } from "../ui/Time";
import { isActive } from "./job";

export const JobLink = ({ id, children }: { id: number | null; children?: ReactNode }) =>
  id !== null && (
    <span>
      {children} <Link href={`/jobs/${id}`}>#{id}</Link>
    </span>
  );

export const JobDuration = ({ job }: { job: Job }) =>
  job.started && <Elapsed seconds={job.elapsed} since={isActive(job) ? job.started : null} />;
