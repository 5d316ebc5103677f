// The queries about runs that several pages share.

import { api } from "./client";
import { useWatched } from "./live";
import type { Query } from "./query";
import type { Run, RunList } from "./types";

export const useRunList = (): Query<RunList> => useWatched(api("runs"), "list", "runs");

export const useRun = (run: string): Query<Run> => useWatched(api("run", { run }), "run", run);
