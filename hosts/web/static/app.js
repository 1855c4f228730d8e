// The shell: signing in, moving between views, and redrawing when Athlete pushes news.

import { h, render } from "./dom.js";
import { empty, icon, meter } from "./parts.js";
import { Refusal, get, listen, token } from "./server.js";
import views from "./views/index.js";
import { dollars, tr } from "./words.js";

const THEMES = { "": tr("System theme"), light: tr("Light"), dark: tr("Dark") };
const PAGE = 40;
const MOST_LISTED = 1000;

let place; // the view that is open, with its own state
let summary, hangUp, note, noteTimer;
let [signedIn, live, menu] = [false, true, false];
const drafts = {};
const lastAddress = {};

function navigate() {
  if (location.hash.startsWith("#token=")) {
    token.set(location.hash);
    history.replaceState(null, "", "/");
    return signIn();
  }
  const [name, id, tab] = location.hash.split("/").slice(1).map(encodeURIComponent);
  const view = views.find((it) => it.name === name) ?? views[0];
  if (view.keepsPlace) lastAddress[view.name] = location.hash;
  place = { view, id, tab, limit: PAGE, opened: new Set(), drafts, refresh, redraw, act, more };
  place.hash = location.hash;
  [menu, note] = [false, null]; // on a phone, the last view's note would cover this one's buttons
  redraw();
  refresh();
}

// One round of requests at a time. News that comes meanwhile causes one more.
async function refresh() {
  const here = place;
  if (!signedIn || here.loading) return void (here.stale = true);
  [here.loading, here.stale] = [true, false];
  const [isFirst, began] = [!here.data, performance.now()];
  try {
    [summary, here.data] = await Promise.all([get("summary"), here.view.load(here)]);
    here.error = null;
  } catch (error) {
    if (error instanceof Refusal || !here.data) here.error = error.message;
    if (error instanceof Refusal) delete lastAddress[here.view.name];
  }
  if (here !== place) return;
  redraw();
  if (isFirst && here.data) focusOnView();
  // A slow view leaves the ledger as much time as it took.
  if (here.stale)
    await new Promise((wake) => setTimeout(wake, Math.min(performance.now() - began, 1000)));
  here.loading = false;
  if (here.stale && here === place) refresh();
}

// Do what a button asks, and say what came of it.
async function act(work) {
  try {
    note = (await work())?.note;
  } catch (error) {
    note = error.message;
  }
  clearTimeout(noteTimer);
  noteTimer = setTimeout(dismiss, 10_000);
  redraw();
  await refresh();
}

function dismiss() {
  note = null;
  redraw();
}

function more(isCut) {
  if (!isCut) return null;
  if (place.limit === MOST_LISTED) {
    return h("p.more.dim", tr("Only the first {count} are listed.", { count: MOST_LISTED }));
  }
  const onclick = () => act(() => void (place.limit = Math.min(place.limit * 3, MOST_LISTED)));
  return h("p.more", h("button", { onclick }, tr("Show more")));
}

function redraw() {
  const log = () => document.querySelector(".follows");
  const before = log();
  const atEnd = !before || before.scrollHeight - before.scrollTop - before.clientHeight < 40;
  const waiting = signedIn && summary?.counts.approvals;
  document.title = `${waiting ? `(${waiting}) ` : ""}${place.view.title} · Athlete`;
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
  render(document.body, signedIn ? shell() : door());
  if (atEnd) log()?.scrollTo(0, log().scrollHeight);
}

function shell() {
  const { view, data, error } = place;
  const key = [view.name, place.id, place.tab].join();
  return [
    h("button.skip", { onclick: focusOnView }, tr("Skip to the content")),
    sidebar(),
    h(
      "main",
      { key, tabindex: -1, class: view.name },
      error ? empty("alert", error) : data && view.draw(data, place),
    ),
    h(
      ".notes",
      { role: "status" },
      !live && h("p.note", tr("The connection is lost. Reconnecting…")),
      note && h("button.note", { onclick: dismiss }, note),
    ),
  ];
}

function sidebar() {
  const usd = summary?.caps.usd;
  const theme = localStorage.getItem("theme") ?? "";
  const nextTheme = () => {
    const names = Object.keys(THEMES);
    localStorage.setItem("theme", names[(names.indexOf(theme) + 1) % names.length]);
    redraw();
  };
  const toggleMenu = () => {
    menu = !menu;
    redraw();
  };
  const link = (view, order) => {
    const number = summary?.counts[view.name];
    return h(
      "a",
      {
        href: addressOf(view),
        "aria-current": view === place.view && "page",
        "aria-keyshortcuts": order < 9 && order + 1,
      },
      icon(view.icon),
      h("span", view.title),
      number > 0 && h("b.count", { class: view.urgent && "urgent" }, number > 99 ? "99+" : number),
    );
  };
  return h(
    "aside",
    { class: menu && "open" },
    h(".brand", logo(), "Athlete"),
    h(
      "nav",
      views.map(link),
      h(
        "button.menu",
        { onclick: toggleMenu, "aria-expanded": String(menu) },
        icon("more"),
        h("span", tr("More")),
        summary?.counts.outbox > 0 && h("b.count.urgent", summary.counts.outbox),
      ),
    ),
    h(
      "footer",
      usd &&
        h(
          "a.today",
          { href: "#/usage" },
          h(".spread", tr("Today"), h("b", `${dollars(usd.used)} / ${dollars(usd.limit)}`)),
          meter(usd),
          h(".clipped", summary.model),
        ),
      h(
        ".spread",
        h("button.quiet", { onclick: nextTheme }, icon("theme"), THEMES[theme]),
        h("button.quiet", { onclick: signOut }, tr("Sign out")),
      ),
    ),
  );
}

function door() {
  const onsubmit = (event) => {
    event.preventDefault();
    token.set(event.target.elements.token.value);
    signIn();
  };
  const field = { name: "token", type: "password", required: true, autofocus: true };
  return h(
    "form.door",
    { onsubmit },
    logo(),
    h("h1", "Athlete"),
    h("p.dim", tr("Run “athlete dashboard” and open the link that it prints, or paste it here.")),
    h("input", { ...field, placeholder: tr("Link or token"), "aria-label": tr("Link or token") }),
    h("button.primary", tr("Sign in")),
    token.get() && h("p.bad", { role: "alert" }, tr("That token is not right.")),
  );
}

const logo = () => h("img.logo", { src: "/static/icon.svg", alt: "" });
const addressOf = (view) => lastAddress[view.name] || `#/${view.name}`;

function focusOnView() {
  const hasKeyboard = matchMedia("(pointer: fine)").matches;
  const field = hasKeyboard && document.querySelector("main textarea");
  (field || document.querySelector("main .scrolls, main .follows"))?.focus();
}

function signIn() {
  hangUp?.();
  signedIn = Boolean(token.get());
  navigate();
  if (signedIn) hangUp = listen(onNews, onLost);
}

function signOut() {
  token.set("");
  location.reload();
}

function onNews(news) {
  live = true;
  // The stored answer is fetched before its draft goes, or the text would blink.
  const ended = Object.keys(news.drafts).filter((it) => !news.drafts[it].tree && drafts[it]?.tree);
  for (const [session, draft] of Object.entries(news.drafts)) {
    drafts[session] = ended.includes(session) ? { ...drafts[session], ended: true } : draft;
  }
  if (news.changed || ended.length) refresh();
  else redraw();
}

function onLost() {
  live = false;
  for (const session in drafts) delete drafts[session];
  refresh(); // which finds out whether it was the token
}

addEventListener("hashchange", navigate);
addEventListener("resize", redraw);
addEventListener("refused", () => {
  hangUp?.();
  signedIn = false;
  redraw();
});
addEventListener("keydown", (event) => {
  if (!signedIn || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.key === "Escape") {
    menu = false;
    document.querySelector("main").focus();
    return dismiss();
  }
  if (event.target.matches("input, textarea, select")) return;
  if (/^[1-9]$/.test(event.key) && views[event.key - 1]) {
    location.hash = addressOf(views[event.key - 1]);
  } else if (event.key === "/") {
    event.preventDefault();
    document.querySelector("main textarea, main [type=search]")?.focus();
  }
});
signIn();
