// Every view, in the order of the menu. A view is an object with:
//
//   name, title, icon   its address is #/name, or #/name/id/tab
//   load(place)         fetches what it shows: on opening, and whenever the ledger has changed
//   draw(data, place)   describes that with h()
//   urgent, keepsPlace  optional: its count stands out; the menu leads back to where it was left
//
// `place` has `id` and `tab`, a `limit` that `more()` raises, and `act(work)` for buttons. It
// lasts while the view is open, and the view may keep its own state on it.

import approvals from "./approvals.js";
import chat from "./chat.js";
import jobs from "./jobs.js";
import memory from "./memory.js";
import outbox from "./outbox.js";
import schedules from "./schedules.js";
import sessions from "./sessions.js";
import tasks from "./tasks.js";
import usage from "./usage.js";
import workflows from "./workflows.js";

export default [chat, tasks, approvals, sessions, jobs, outbox, schedules, memory, usage, workflows];
