import { lazy } from "../ui/lazy";

export const Graph = lazy(() => import("./Graph"));
