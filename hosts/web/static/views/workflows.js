import { h } from "../dom.js";
import * as parts from "../parts.js";
import { download, get, post } from "../server.js";
import { tr } from "../words.js";

const { card, facts, page, spans, time } = parts;

const TONES = {
  good: ["sound", "approved", "done"],
  bad: ["broken", "failed", "rejected"],
  warn: ["stale", "review", "waiting"],
  busy: ["running"],
};
const ICONS = { sound: "check", broken: "close", waiting: "clock" };

const tone = (state) => Object.keys(TONES).find((it) => TONES[it].includes(state)) ?? "plain";
const badge = (it) => h("span.badge", { class: tone(it.state) }, it.state_words);
const address = (...path) => `#/workflows/${path.map(encodeURIComponent).join("/")}`;

// The shell encodes each part of an address once more.
const traced = ({ tab }) => tab && decodeURIComponent(decodeURIComponent(tab));

async function load(place) {
  if (!place.id) return get("workflows", { limit: place.limit });
  const run = await get(`workflows/${place.id}`, { trace: traced(place) });
  place.texts ??= new Map(); // by revision, which never changes
  place.typed ??= {};
  for (const { state, revision } of run.artifacts) {
    if (state === "review" && !place.texts.has(revision)) place.opened.add(revision);
  }
  for (const of of place.opened) {
    if (place.texts.has(of)) continue;
    place.texts.set(of, (await get(`workflows/${place.id}/text`, { of })).text);
  }
  return run;
}

function weakest(run) {
  if (!run.weakest) return tr("Every link holds.");
  const { artifact, title, text } = run.weakest;
  return tr("Weakest link: {artifact}, {title}. {text}", { artifact, title, text });
}

function listed(run) {
  return h(
    "a.row",
    { key: run.run, href: address(run.run) },
    h(
      ".grows",
      h("b", run.name),
      h("p.reason.clamped", weakest(run)),
      facts(`#${run.run}`, time(run.started_at)),
    ),
    badge(run),
  );
}

function link(it, isWeakest) {
  return h(
    "li",
    { class: [tone(it.strength), isWeakest ? "weakest" : ""].join(" ") },
    parts.icon(ICONS[it.strength] ?? "alert"),
    h("b", it.title),
    h("p", spans(it.text)),
  );
}

function revision(it, place) {
  const [of, typed] = [it.revision, place.typed];
  const [text, edit] = [place.texts.get(of), `edit ${of}`];
  const send = (action, field) => () =>
    place.act(async () => {
      const said = await post(`workflows/${place.id}/${action}`, { of }, typed[field]);
      delete typed[field];
      return said;
    });
  const field = (name, more) => ({
    value: typed[name] ?? "",
    oninput: ({ target }) => (typed[name] = target.value),
    ...more,
  });
  const button = (selector, label, onclick) => h(selector, { onclick }, label);
  const setEdit = (value) => () => place.act(() => void (typed[edit] = value));
  const save = () => download(it.file, `workflows/${place.id}/file`, { of });
  const editor = () => [
    h("textarea.output", field(edit, { "aria-label": it.file })),
    h(
      ".buttons",
      button("button.primary", tr("Save as a revision"), send("edit", edit)),
      button("button", tr("Cancel"), setEdit(null)),
    ),
  ];
  const reader = () => [
    text ? parts.output(text) : text === null && h("p.dim", tr("It is too long to show, or no text.")),
    it.comments.map((said) => h("p.news", h("b", said.author), " ", said.text)),
    h("input", field(of, { placeholder: tr("Your comment"), "aria-label": tr("Your comment") })),
    h(
      ".buttons",
      it.is_current && [
        it.status === "pending" && button("button.primary", tr("Approve"), send("approve")),
        it.status !== "approved" && button("button.danger", tr("Reject"), send("reject", of)),
        text && button("button", tr("Edit"), setEdit(text)),
      ],
      button("button", tr("Comment"), send("comment", of)),
      button("button", tr("Download"), () => place.act(save)),
      h("a.button", { href: address(place.id, of) }, tr("Trace")),
    ),
  ];
  const from = it.inputs.length > 0 && tr("From {inputs}", { inputs: it.inputs.join(", ") });
  const heading = h(".grows", facts(h("b", of), it.author, from, time(it.made_at)));
  return parts.fold(place, of, heading, typed[edit] == null ? reader : editor);
}

function artifact(it, run, place) {
  const isWeakest = ({ link }) => run.weakest?.artifact === it.name && run.weakest.link === link;
  const rerun = () => place.act(() => post(`workflows/${run.run}/rerun`, { of: it.name }));
  const canRerun = it.kind === "stage" && !place.tab && !["blocked", "running"].includes(it.state);
  const shown = it.revisions.filter(({ revision }) => !place.tab || revision === it.revision);
  return h(
    "section.card",
    { key: it.name, "aria-label": it.name },
    h(
      ".row",
      h("h2.grows", h("span", it.name, " ", h("code.dim", it.file))),
      canRerun && h("button.quiet", { onclick: rerun }, tr("Rerun")),
      badge(it),
    ),
    h(
      "ol.links",
      it.links.map((one) => link(one, isWeakest(one))),
    ),
    shown.toReversed().map((one) => revision(one, place)),
  );
}

function draw(data, place) {
  if (!place.id) {
    return page(
      tr("Workflows"),
      [],
      data.length ? card(data.map(listed)) : parts.empty("chain", tr("No workflow has been run.")),
      place.more(data.length === place.limit),
    );
  }
  const all = (action, label) =>
    h("button", { onclick: () => place.act(() => post(`workflows/${data.run}/${action}`)) }, label);
  const isOpen = ["running", "waiting"].includes(data.state);
  const canRerun = data.artifacts.some(({ state }) => /stale|failed|rejected|stopped/.test(state));
  return page(
    place.tab ? tr("Trace of {revision}", { revision: traced(place) }) : `${data.name} #${data.run}`,
    place.tab
      ? h("a.button", { href: address(data.run) }, `${data.name} #${data.run}`)
      : [canRerun && all("rerun", tr("Rerun")), isOpen && all("stop", tr("Stop"))],
    facts(badge(data), data.file, time(data.started_at), parts.sessionLink(data.session)),
    h("p.verdict", { class: tone(data.weakest?.strength ?? "sound") }, spans(weakest(data))),
    data.state === "running" &&
      !data.attended &&
      h("p.news", all("resume", tr("Resume")), " ", tr("Nothing is running it.")),
    data.artifacts.map((it) => artifact(it, data, place)),
  );
}

export default { name: "workflows", title: tr("Workflows"), icon: "chain", load, draw };
