import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import { api, causeOf, getJson, refusal, session } from "./api/client";
import type { Session } from "./api/types";
import { App } from "./shell/App";
import "./styles/theme.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/shell.css";
import "./styles/runs.css";
import "./styles/explore.css";
import "./styles/editor.css";

// The server has put the token in a cookie, so no link that is copied from here holds it.
if (location.search) history.replaceState(null, "", location.pathname + location.hash);

getJson<Session>(api("session")).then(
  (answer) => (session.value = answer),
  (error) => (refusal.value = causeOf(error)),
);
render(<App />, document.body);
