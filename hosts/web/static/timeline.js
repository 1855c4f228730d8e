// A session's timeline, for the chat and for the sessions view.

import { h } from "./dom.js";
import { badge, diff, icon, output, prose, request, time, tone } from "./parts.js";
import { download, fileAddress, get, post } from "./server.js";
import { tr, when } from "./words.js";

const PICTURES = { png: "png", jpg: "jpeg", jpeg: "jpeg", gif: "gif", webp: "webp" };
const drawn = new WeakMap(); // a settled item is described once, so a long history costs nothing

// After the first page, only the newest step and what follows it are asked for.
export async function loadTimeline(place) {
  const draft = place.drafts[place.id];
  const page = await get(`sessions/${place.id}`, { since: place.tail });
  if (place.tail) place.settled.push(...page.settled);
  else [place.settled, place.earlier] = [page.settled, page.earlier];
  place.tail = page.tail;
  if (draft?.ended && draft === place.drafts[place.id]) delete place.drafts[place.id];
  return page;
}

async function loadEarlier(place) {
  const before = place.earlier;
  const page = await get(`sessions/${place.id}`, { before });
  if (before !== place.earlier) return;
  const log = document.querySelector(".follows");
  const fromEnd = log.scrollHeight - log.scrollTop;
  [place.settled, place.earlier] = [[...page.settled, ...place.settled], page.earlier];
  place.redraw();
  log.scrollTop = log.scrollHeight - fromEnd;
}

export function timeline({ session, live }, place, ...after) {
  const describe = (it) => h("article", { key: it.key, class: it.kind }, ITEMS[it.kind](it, place));
  const settled = (it) => drawn.get(it) ?? drawn.set(it, describe(it)).get(it);
  const draft = place.drafts[place.id];
  const newest = live.findLast((it) => it.kind === "answer" || it.kind === "tool");
  const isStored = newest?.kind === "answer" && !newest.unfinished;
  const onclick = () => place.act(() => loadEarlier(place));
  return h(
    ".follows",
    { tabindex: 0, role: "log", "aria-label": tr("Timeline") },
    h(
      ".column",
      place.earlier && h("p.more", h("button", { onclick }, tr("Show earlier"))),
      place.settled.map(settled),
      live.filter((it) => !it.queued).map(describe),
      draft?.tree && !isStored && h("article.answer", { "aria-hidden": "true" }, prose(draft.tree)),
      live.filter((it) => it.queued).map(describe),
      after,
      session.requests.map((it) => request(it, place)),
      progress(session, draft, place),
    ),
  );
}

function progress(session, draft, place) {
  if (session.state === "idle" || session.requests.length) return null;
  if (session.attended) {
    return h("p.progress", badge(session.state), draft?.status);
  }
  const onclick = () => place.act(() => post(`sessions/${session.id}/carry-on`));
  return h(
    "p.progress",
    tr("Nothing is running this session."),
    canWrite(session) && h("button", { onclick }, tr("Carry on here")),
  );
}

export const canWrite = (session) => session.person === "owner" && !session.lead;

export function stopButton(session, place) {
  const onclick = () => place.act(() => post(`sessions/${session.id}/stop`));
  return session.state !== "idle" && h("button", { onclick }, icon("stop"), tr("Stop"));
}

const folded = (heading, ...inside) => h("details", h("summary", heading), h(".inside", inside));

const ITEMS = {
  said: (it) => [h("p.bubble", it.text), it.queued ? h("time", tr("Queued")) : time(it.at)],
  answer: (it) => prose(it.tree),
  thought: (it) => folded(tr("Thinking"), h("p", it.text)),
  aside: (it) =>
    folded(
      h("span.clipped", it.is_summary ? tr("Summary of what came before") : it.text),
      h("p", it.text),
    ),
  tool: (it) =>
    h(
      "details",
      { open: Boolean(it.diff) && it.diff.length < 1200 && it.outcome !== "failed" },
      h(
        "summary",
        { title: when(it.at) },
        h("b", it.tool),
        h("code.clipped.grows", it.text),
        it.seconds >= 0.5 && h("time", tr("{seconds} s", { seconds: it.seconds.toFixed(1) })),
        badge(it.outcome),
      ),
      it.diff ? diff(it.diff) : output(Object.entries(it.arguments).map(argument).join("\n")),
      it.output && (!it.diff || it.outcome !== "done") && output(it.output),
    ),
  receipt: (it) => h(".proof", { class: tone(it.status) }, badge(it.status), prose(it.tree)),
  notice: (it, place) => (it.file ? file(it, place) : h("p.news", it.text)),
};

function argument([name, value]) {
  return `${name}: ${typeof value === "string" ? value : JSON.stringify(value, null, 2)}`;
}

function file(it, place) {
  const [id, name] = [it.key.split("-")[1], it.file.split("/").pop()];
  const picture = PICTURES[name.split(".").pop().toLowerCase()];
  const save = () => download(name, `files/${id}`);
  const preview = async ({ target }) => {
    if (target.src.startsWith("blob:")) return URL.revokeObjectURL(target.src);
    const show = (address) => (target.src = address);
    await fileAddress(`files/${id}`, `image/${picture}`).then(show, () => (target.hidden = true));
  };
  return h(
    "figure",
    // The placeholder loads once it is scrolled near, and only then is the picture fetched.
    picture && h("img", { loading: "lazy", onload: preview, src: "/static/icon.svg", alt: name }),
    h("button.file", { onclick: () => place.act(save) }, icon("download"), name),
    it.text && h("figcaption", it.text),
  );
}
