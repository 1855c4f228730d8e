import { h } from "../dom.js";
import { badge, card, empty, facts, page, sessionLink, spans } from "../parts.js";
import { get, post } from "../server.js";
import { tr, weekday, when } from "../words.js";

function row(it, place) {
  const change = (action) => place.act(() => post(`schedules/${it.id}/${action}`));
  const cancel = () => confirm(`${tr("Cancel this schedule?")}\n\n${it.text}`) && change("cancel");
  const isPaused = it.status === "paused";
  const last = it.last_run && tr("Last run {time}", { time: when(it.last_run) });
  return h(
    ".row.stacks",
    { key: it.id },
    h(
      ".grows",
      h("p.clamped", it.text),
      it.reason && h("p.reason", it.reason),
      facts(
        isPaused
          ? badge("paused")
          : h("b", tr("Next {time}", { time: `${weekday(it.next_run)} ${when(it.next_run)}` })),
        it.repeats ?? tr("one-off"),
        it.cron && it.timezone,
        it.kind === "reminder" && tr("Reminder"),
        it.person !== "owner" && it.person,
        it.last_session ? sessionLink(it.last_session, last) : last,
        it.last_status && badge(it.last_status),
      ),
    ),
    h(
      ".buttons",
      h(
        "button",
        { onclick: () => change(isPaused ? "resume" : "pause") },
        isPaused ? tr("Resume") : tr("Pause"),
      ),
      h("button.danger", { onclick: cancel }, tr("Cancel")),
    ),
  );
}

export default {
  name: "schedules",
  title: tr("Schedules"),
  icon: "clock",
  load: ({ limit }) => get("schedules", { limit }),
  draw: ({ schedules, serving }, place) =>
    page(
      tr("Schedules"),
      [],
      !serving &&
        schedules.length > 0 &&
        h(
          "p.news",
          spans(tr("Nothing is serving, and schedules run only while `athlete serve` does.")),
        ),
      schedules.length
        ? card(schedules.map((it) => row(it, place)))
        : empty("clock", tr("No schedules. To set one, say what you want and when.")),
      place.more(schedules.length === place.limit),
    ),
};
